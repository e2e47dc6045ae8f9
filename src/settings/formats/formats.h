/* Settings files of several formats, read into one shape. No I/O. A payload may have written the text. */
#pragma once

#include "base/text.h"

typedef enum {
    FORMAT_GIT,
    FORMAT_INI,   /* as Python's configparser reads it */
    FORMAT_PAIRS, /* key=value, as in .npmrc and Go's env file */
    FORMAT_WORDS, /* key "value", as in .yarnrc */
    FORMAT_TOML,
    FORMAT_YAML, /* without anchors, tags and scalars of several lines */
    FORMAT_XML,  /* elements and their text; each element is an item of a list */
    FORMAT_PEM,  /* one entry, which holds the certificates and nothing else */
} Format;

enum { KEY_PARTS_MAX = 32, ENTRIES_MAX = 20000 };

typedef struct {
    StringList key;    /* from the outermost part to the innermost */
    const char *value; /* NULL only for git's name alone */
    bool is_bare;      /* it had no quotes, so it may be a number or a truth value */
} Entry;

typedef LIST_OF(Entry) Entries;

/* Returns 0, or the line at which the text cannot be read. Git's format always gives line 1. */
unsigned parse_entries(Arena *arena, Format format, Text text, Entries *entries);

/* A part of a key that stands for a place in a list starts with this. */
#define ITEM_MARK "\1"

static inline bool is_list_item(const char *part)
{
    return *part == *ITEM_MARK;
}
