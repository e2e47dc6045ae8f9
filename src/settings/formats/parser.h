/* What the parsers of the formats share. Each returns false with `at` where it gave up. */
#pragma once

#include "settings/formats/formats.h"

typedef struct {
    Arena *arena;
    const char *at; /* in a text that ends with a NUL, and whose lines end with a newline alone */
    StringList key; /* of what is being read */
    Entries *entries;
    unsigned items;
} Parser;

/* Moves past `word` if it comes next. */
bool parser_take(Parser *parser, const char *word);
void parser_skip(Parser *parser, const char *characters);
/* Moves up to the first of `stops`, or to the end. Returns what lay before it, less the spaces around. */
const char *parser_take_until(Parser *parser, const char *stops);
/* Starts at the quote. Within double quotes a backslash escapes. NULL if the quote is not closed. */
const char *parser_take_quoted(Parser *parser);

/* These two add a part to the key. To take it off, restore `key.count`. */
bool parser_enter(Parser *parser, const char *name);
bool parser_enter_item(Parser *parser);
/* False for a NULL value. */
bool parser_add(Parser *parser, const char *value, bool is_bare);

bool parse_ini(Parser *parser);
bool parse_pairs(Parser *parser);
bool parse_words(Parser *parser);
bool parse_toml(Parser *parser);
bool parse_yaml(Parser *parser);
bool parse_xml(Parser *parser);
bool parse_pem(Parser *parser);
