/* The part of YAML that settings files use: maps and lists, in block and in flow style, of scalars on one line. */
#include "settings/formats/parser.h"

typedef struct {
    Parser *parser;
    const char *line; /* the start of the one that the parser is in */
} Yaml;

static bool is_gap(char character)
{
    return !character || is_one_of(character, " \t\n");
}

static bool is_at_line_end(Parser *parser)
{
    parser_skip(parser, " \t");
    return !*parser->at || is_one_of(*parser->at, "#\n");
}

static void skip_gaps(Yaml *yaml)
{
    Parser *parser = yaml->parser;
    while (*parser->at && (is_at_line_end(parser) ||
                           (parser->at == yaml->line && (parser_take(parser, "---") || parser_take(parser, "..."))))) {
        parser->at = strchrnul(parser->at, '\n');
        if (parser_take(parser, "\n"))
            yaml->line = parser->at;
    }
}

/* -1 at the end. */
static ptrdiff_t column(const Yaml *yaml)
{
    return *yaml->parser->at ? yaml->parser->at - yaml->line : -1;
}

static bool is_at_mark(const Parser *parser, char mark)
{
    return *parser->at == mark && is_gap(parser->at[1]);
}

/* NULL for what is no scalar, or is beyond this reader. */
static const char *take_scalar(Parser *parser, bool is_in_flow)
{
    const char *start = parser->at;
    if (is_one_of(*start, "\"'"))
        return parser_take_quoted(parser);
    if (is_one_of(*start, "&*!|>[{"))
        return NULL;
    while (*parser->at && !is_one_of(*parser->at, is_in_flow ? "\n,]}" : "\n") && !is_at_mark(parser, ':') &&
           !(is_gap(*parser->at) && parser->at[1] == '#'))
        parser->at++;
    return text_copy(parser->arena, text_trim(text_between(start, parser->at)));
}

/* Moves past the colon. If no key comes next, it returns NULL and stays. */
static const char *take_key(Parser *parser, bool is_in_flow)
{
    const char *start = parser->at;
    const char *key = take_scalar(parser, is_in_flow);
    parser_skip(parser, " \t");
    if (key && parser_take(parser, ":"))
        return key;
    parser->at = start;
    return NULL;
}

static bool take_flow(Yaml *yaml, bool is_in_flow)
{
    Parser *parser = yaml->parser;
    const char *end = parser_take(parser, "[") ? "]" : parser_take(parser, "{") ? "}" : NULL;
    size_t depth = parser->key.count;
    if (!end) {
        bool is_bare = !is_one_of(*parser->at, "\"'");
        return parser_add(parser, take_scalar(parser, is_in_flow), is_bare);
    }
    for (skip_gaps(yaml); !parser_take(parser, end); skip_gaps(yaml)) {
        if (!(*end == ']' ? parser_enter_item(parser) : parser_enter(parser, take_key(parser, true))))
            return false;
        skip_gaps(yaml);
        if (!take_flow(yaml, true))
            return false;
        parser->key.count = depth;
        skip_gaps(yaml);
        if (!parser_take(parser, ",") && *parser->at != *end)
            return false;
    }
    return true;
}

static bool take_block(Yaml *yaml);

/* Starts after a key or a dash at the column `indent`. A key's list may stand at the key's own column. */
static bool take_member(Yaml *yaml, ptrdiff_t indent, bool is_item)
{
    skip_gaps(yaml);
    bool is_empty = column(yaml) < indent || (column(yaml) == indent && (is_item || !is_at_mark(yaml->parser, '-')));
    return is_empty || take_block(yaml);
}

static bool take_block(Yaml *yaml)
{
    Parser *parser = yaml->parser;
    ptrdiff_t indent = column(yaml);
    size_t depth = parser->key.count;
    bool is_list = is_at_mark(parser, '-');
    for (bool is_first = true; column(yaml) == indent && is_at_mark(parser, '-') == is_list; is_first = false) {
        const char *key = is_list ? NULL : take_key(parser, false);
        if (!is_list && !key) {
            bool is_whole = is_first && take_flow(yaml, false) && is_at_line_end(parser);
            if (is_whole)
                skip_gaps(yaml);
            return is_whole;
        }
        if (!(is_list ? parser_take(parser, "-") && parser_enter_item(parser) : parser_enter(parser, key)) ||
            !take_member(yaml, indent, is_list))
            return false;
        parser->key.count = depth;
    }
    return true;
}

bool parse_yaml(Parser *parser)
{
    Yaml yaml = {parser, parser->at};
    skip_gaps(&yaml);
    return !*parser->at || (take_block(&yaml) && !*parser->at);
}
