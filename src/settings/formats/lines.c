/* The formats that are read line by line. */
#include "settings/formats/parser.h"

/* Moves to the next line that is neither blank nor a comment. Returns false at the end. */
static bool find_line(Parser *parser, size_t *indent)
{
    for (;;) {
        (void)parser_take(parser, "\n");
        *indent = strspn(parser->at, " \t");
        parser->at += *indent;
        if (!is_one_of(*parser->at, "#;\n"))
            return *parser->at;
        parser->at = strchrnul(parser->at, '\n');
    }
}

/* Starts after the "[". */
static bool take_heading(Parser *parser)
{
    parser->key.count = 0;
    bool is_whole = parser_enter(parser, parser_take_until(parser, "]\n")) && parser_take(parser, "]");
    parser->at = strchrnul(parser->at, '\n');
    return is_whole;
}

/* configparser would keep a comment as part of the value, but it may hold a credential. */
static Text take_uncommented(Parser *parser)
{
    const char *line = parser_take_until(parser, "\n");
    const char *end = line;
    while (*end && !(is_one_of(*end, " \t") && is_one_of(end[1], "#;")))
        end++;
    return text_trim(text_between(line, end));
}

/* A line that is indented further than its key goes on with the value. */
bool parse_ini(Parser *parser)
{
    size_t indent = 0;
    for (bool has_line = find_line(parser, &indent); has_line;) {
        if (parser_take(parser, "[")) {
            if (!take_heading(parser))
                return false;
            has_line = find_line(parser, &indent);
            continue;
        }
        const char *name = lower_case(parser->arena, parser_take_until(parser, "=:\n"));
        if (!parser->key.count || !(parser_take(parser, "=") || parser_take(parser, ":")))
            return false;
        Builder value = {.arena = parser->arena};
        size_t own_indent = indent;
        do {
            builder_add_string(&value, value.length ? " " : "");
            builder_add(&value, take_uncommented(parser));
        } while ((has_line = find_line(parser, &indent)) && indent > own_indent);
        if (!parser_enter(parser, name) || !parser_add(parser, builder_string(&value), true))
            return false;
        parser->key.count = 1;
    }
    return true;
}

/* Returns whether the word had no quotes. */
static bool take_word(Parser *parser, const char *stops, const char **word)
{
    parser_skip(parser, " \t");
    const char *start = parser->at;
    *word = is_one_of(*start, "\"'") ? parser_take_quoted(parser) : NULL;
    if (*word)
        return false;
    parser->at = start;
    *word = parser_take_until(parser, stops);
    return true;
}

static bool take_pair(Parser *parser, const char *separators)
{
    const char *name;
    const char *value = "true";
    size_t depth = parser->key.count;
    bool is_bare = true;
    (void)take_word(parser, separators, &name);
    parser_skip(parser, " \t");
    if (*parser->at && *parser->at != '\n') {
        (void)parser_take(parser, "=");
        is_bare = take_word(parser, "#;\n", &value);
    }
    parser->at = strchrnul(parser->at, '\n');
    bool is_added = parser_enter(parser, name) && (!ends_with(name, "[]") || parser_enter_item(parser)) &&
                    parser_add(parser, value, is_bare);
    parser->key.count = depth;
    return is_added;
}

bool parse_pairs(Parser *parser)
{
    for (size_t indent = 0; find_line(parser, &indent);)
        if (!(parser_take(parser, "[") ? take_heading(parser) : take_pair(parser, "=\n")))
            return false;
    return true;
}

bool parse_words(Parser *parser)
{
    for (size_t indent = 0; find_line(parser, &indent);)
        if (!take_pair(parser, " \t\n"))
            return false;
    return true;
}

/* A block is kept only if it holds nothing but base64, so that a missing end line cannot draw a key into it. */
bool parse_pem(Parser *parser)
{
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/= \t\n";
    Builder kept = {.arena = parser->arena};
    for (const char *start; (start = strstr(parser->at, "-----BEGIN "));) {
        parser->at = start + strlen("-----BEGIN ");
        const char *label = parser_take_until(parser, "-\n");
        if (!(ends_with(label, "CERTIFICATE") || equal(label, "X509 CRL")) || !parser_take(parser, "-----"))
            continue;
        parser_skip(parser, base64);
        if (!parser_take(parser, arena_format(parser->arena, "-----END %s-----", label)))
            continue;
        builder_add(&kept, text_between(start, parser->at));
        builder_add_char(&kept, '\n');
    }
    return parser_enter(parser, "certificates") && parser_add(parser, builder_string(&kept), false);
}
