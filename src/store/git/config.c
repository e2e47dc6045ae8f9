#include "store/git/config.h"

#include <ctype.h>

enum { END = -1 };

typedef struct {
    Arena *arena;
    Text rest;
} Parser;

/* Git reads CRLF as one newline. */
static int take(Parser *parser)
{
    if (!parser->rest.length)
        return END;
    size_t skipped = text_starts_with(parser->rest, "\r\n");
    int character = (unsigned char)parser->rest.start[skipped];
    parser->rest = text_after(parser->rest, skipped + 1);
    return character;
}

static bool ends_line(int character)
{
    return character == '\n' || character == END;
}

/* To git, a form feed and a vertical tab are no spaces. */
static bool is_space(int character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static bool is_name_character(int character)
{
    return isalnum(character) || character == '-';
}

static void skip_line(Parser *parser)
{
    while (!ends_line(take(parser)))
        continue;
}

static bool take_subsection(Parser *parser, Builder *section)
{
    int character = take(parser);
    while (is_space(character))
        character = take(parser);
    if (character != '"')
        return false;
    builder_add_char(section, '.');
    while ((character = take(parser)) != '"') {
        character = character == '\\' ? take(parser) : character;
        if (ends_line(character))
            return false;
        builder_add_char(section, (char)character);
    }
    return take(parser) == ']';
}

/* Starts after the "[". Returns what the keys below the heading start with, or NULL. */
static const char *take_heading(Parser *parser)
{
    Builder section = {.arena = parser->arena};
    int character = take(parser);
    for (; is_name_character(character) || character == '.'; character = take(parser))
        builder_add_char(&section, (char)tolower(character));
    if (is_space(character) ? !take_subsection(parser, &section) : character != ']' || !section.length)
        return NULL;
    builder_add_char(&section, '.');
    return builder_string(&section);
}

static bool take_escape(Parser *parser, Builder *value)
{
    static const char written[] = "tbn\\\"";
    static const char meant[] = "\t\b\n\\\"";
    int character = take(parser);
    if (ends_line(character))
        return true;
    const char *known = strchr(written, character);
    if (known)
        builder_add_char(value, meant[known - written]);
    return known;
}

/* Starts after the "=". Spaces outside quotes count only if more of the value follows them. */
static const char *take_value(Parser *parser)
{
    Builder value = {.arena = parser->arena};
    size_t length = 0;
    bool is_quoted = false;
    for (int character; !ends_line(character = take(parser));) {
        if (!is_quoted && (character == '#' || character == ';')) {
            skip_line(parser);
            break;
        }
        bool is_gap = !is_quoted && is_space(character);
        if (character == '"')
            is_quoted = !is_quoted;
        else if (character != '\\' && (!is_gap || value.length))
            builder_add_char(&value, (char)character);
        else if (character == '\\' && !take_escape(parser, &value))
            return NULL;
        length = is_gap ? length : value.length;
    }
    return is_quoted ? NULL : arena_copy(parser->arena, builder_string(&value), length);
}

static bool take_setting(Parser *parser, const char *section, GitSetting *setting)
{
    const char *start = parser->rest.start;
    Builder key = {.arena = parser->arena};
    builder_add_string(&key, section);
    int character = take(parser);
    for (; is_name_character(character); character = take(parser))
        builder_add_char(&key, (char)tolower(character));
    while (character == ' ' || character == '\t')
        character = take(parser);
    *setting = (GitSetting){builder_string(&key), character == '=' ? take_value(parser) : NULL};
    setting->source = text_between(start, parser->rest.start);
    return setting->value || ends_line(character);
}

bool git_config_parse(Arena *arena, Text text, GitSettings *settings)
{
    /* Each key repeats its heading, so a long heading above many names would multiply the memory. */
    enum { HEADING_BYTES_MAX = 1024, SETTINGS_MAX = 20000 };
    Parser parser = {arena, text_without_bom(text)};
    const char *section = "";
    if (text.length && memchr(text.start, '\0', text.length))
        return false;
    while (parser.rest.length) {
        GitSetting setting;
        if (isalpha((unsigned char)*parser.rest.start)) {
            if (settings->count == SETTINGS_MAX || !take_setting(&parser, section, &setting))
                return false;
            LIST_ADD(arena, settings, setting);
            continue;
        }
        int character = take(&parser);
        if (character == '#' || character == ';')
            skip_line(&parser);
        else if (character == '[')
            section = take_heading(&parser);
        else if (!is_space(character) && character != '\n')
            return false;
        if (!section || (character == '[' && strlen(section) > HEADING_BYTES_MAX))
            return false;
    }
    return true;
}

static void add_quoted(Builder *text, Text string)
{
    builder_add_char(text, '"');
    for (const char *at = string.start; at < text_end(string); at++) {
        builder_add_string(text, is_one_of(*at, "\"\\\n") ? "\\" : "");
        builder_add_char(text, (char)(*at == '\n' ? 'n' : *at));
    }
    builder_add_char(text, '"');
}

void git_config_add(Builder *text, const GitSetting *setting)
{
    const char *first_dot = strchr(setting->key, '.');
    const char *last_dot = strrchr(setting->key, '.');
    /* Git gives no meaning to a name that stands above all headings. */
    if (!first_dot)
        return;
    builder_format(text, "[%.*s", (int)(first_dot - setting->key), setting->key);
    if (last_dot > first_dot) {
        builder_add_char(text, ' ');
        add_quoted(text, text_between(first_dot + 1, last_dot));
    }
    builder_format(text, "]\n\t%s%s", last_dot + 1, setting->value ? " = " : "");
    if (setting->value)
        add_quoted(text, text_of(setting->value));
    builder_add_char(text, '\n');
}
