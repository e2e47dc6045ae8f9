#include "settings/formats/parser.h"

#include "store/git/config.h"

#include <stdlib.h>

/* Each entry repeats the parts above it, so a long one would multiply the memory. */
enum { PART_BYTES_MAX = 512 };

bool parser_take(Parser *parser, const char *word)
{
    bool is_next = starts_with(parser->at, word);
    parser->at += is_next ? strlen(word) : 0;
    return is_next;
}

void parser_skip(Parser *parser, const char *characters)
{
    parser->at += strspn(parser->at, characters);
}

const char *parser_take_until(Parser *parser, const char *stops)
{
    Text taken = {parser->at, strcspn(parser->at, stops)};
    parser->at = text_end(taken);
    return text_copy(parser->arena, text_trim(taken));
}

/* Starts after the backslash. */
static void take_escape(Parser *parser, Builder *value)
{
    char letter = *parser->at++;
    size_t digits = letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (digits && strspn(parser->at, "0123456789abcdefABCDEF") >= digits) {
        builder_add_codepoint(value, strtoul(arena_copy(parser->arena, parser->at, digits), NULL, 16));
        parser->at += digits;
    } else if (letter == '\n') {
        parser_skip(parser, " \t\n");
    } else {
        builder_add_char(value, (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter));
    }
}

const char *parser_take_quoted(Parser *parser)
{
    bool is_long = starts_with(parser->at, "\"\"\"") || starts_with(parser->at, "'''");
    const char *quote = arena_copy(parser->arena, parser->at, is_long ? 3 : 1);
    Builder value = {.arena = parser->arena};
    parser->at += strlen(quote);
    if (is_long)
        (void)parser_take(parser, "\n");
    while (!parser_take(parser, quote)) {
        if (!*parser->at || (*parser->at == '\n' && !is_long))
            return NULL;
        if (*quote == '"' && parser->at[1] && parser_take(parser, "\\"))
            take_escape(parser, &value);
        else
            builder_add_char(&value, *parser->at++);
    }
    return builder_string(&value);
}

bool parser_enter(Parser *parser, const char *name)
{
    if (!name || strlen(name) > PART_BYTES_MAX || parser->key.count == KEY_PARTS_MAX)
        return false;
    LIST_ADD(parser->arena, &parser->key, name);
    return true;
}

bool parser_enter_item(Parser *parser)
{
    return parser_enter(parser, arena_format(parser->arena, ITEM_MARK "%u", parser->items++));
}

bool parser_add(Parser *parser, const char *value, bool is_bare)
{
    Entry entry = {.value = value, .is_bare = is_bare};
    if (!value || !parser->key.count || parser->entries->count == ENTRIES_MAX)
        return false;
    list_extend(parser->arena, &entry.key, parser->key);
    LIST_ADD(parser->arena, parser->entries, entry);
    return true;
}

static bool parse_git(Arena *arena, Text text, Entries *entries)
{
    GitSettings settings = {0};
    if (!git_config_parse(arena, text, &settings))
        return false;
    FOR_EACH (setting, settings) {
        Entry entry = {.value = setting->value};
        LIST_ADD(arena, &entry.key, setting->key);
        LIST_ADD(arena, entries, entry);
    }
    return true;
}

static Text with_plain_line_ends(Arena *arena, Text text)
{
    Builder plain = {.arena = arena};
    for (; text.length; text = text_after(text, 1))
        if (!text_starts_with(text, "\r\n"))
            builder_add_char(&plain, (char)(*text.start == '\r' ? '\n' : *text.start));
    return (Text){builder_string(&plain), plain.length};
}

unsigned parse_entries(Arena *arena, Format format, Text text, Entries *entries)
{
    static bool (*const parsers[])(Parser *) = {
        [FORMAT_INI] = parse_ini,   [FORMAT_PAIRS] = parse_pairs, [FORMAT_WORDS] = parse_words,
        [FORMAT_TOML] = parse_toml, [FORMAT_YAML] = parse_yaml,   [FORMAT_XML] = parse_xml,
        [FORMAT_PEM] = parse_pem};
    if (format == FORMAT_GIT)
        return !parse_git(arena, text, entries);
    text = with_plain_line_ends(arena, text_without_bom(text));
    Parser parser = {arena, text.start, .entries = entries};
    if (parsers[format](&parser) && strlen(text.start) == text.length)
        return 0;
    unsigned line = 1;
    for (const char *at = text.start; at < parser.at; at++)
        line += *at == '\n';
    return line;
}
