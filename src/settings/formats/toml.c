/* TOML 1.0. It is not validated: a number or a date is any bare word. */
#include "settings/formats/parser.h"

#include "base/map.h"

static void skip_gaps(Parser *parser)
{
    for (parser_skip(parser, " \t\n"); *parser->at == '#'; parser_skip(parser, " \t\n"))
        parser->at = strchrnul(parser->at, '\n');
}

static bool enter_key_part(Parser *parser)
{
    parser_skip(parser, " \t");
    bool is_quoted = is_one_of(*parser->at, "\"'");
    const char *part = is_quoted ? parser_take_quoted(parser) : parser_take_until(parser, " \t\n.=[]{},#\"'");
    parser_skip(parser, " \t");
    return part && (is_quoted || *part) && parser_enter(parser, part);
}

static bool take_assignment(Parser *parser);
static bool take_value(Parser *parser);

static bool take_element(Parser *parser)
{
    return parser_enter_item(parser) && take_value(parser);
}

static bool take_sequence(Parser *parser, const char *end, bool (*take_one)(Parser *))
{
    size_t depth = parser->key.count;
    for (skip_gaps(parser); !parser_take(parser, end); skip_gaps(parser)) {
        if (!take_one(parser))
            return false;
        parser->key.count = depth;
        skip_gaps(parser);
        if (!parser_take(parser, ",") && *parser->at != *end)
            return false;
    }
    return true;
}

static bool take_value(Parser *parser)
{
    parser_skip(parser, " \t");
    if (parser_take(parser, "["))
        return take_sequence(parser, "]", take_element);
    if (parser_take(parser, "{"))
        return take_sequence(parser, "}", take_assignment);
    if (is_one_of(*parser->at, "\"'"))
        return parser_add(parser, parser_take_quoted(parser), false);
    const char *word = parser_take_until(parser, ",]}#\n");
    return *word && parser_add(parser, word, true);
}

static bool take_assignment(Parser *parser)
{
    do {
        if (!enter_key_part(parser))
            return false;
    } while (parser_take(parser, "."));
    return parser_take(parser, "=") && take_value(parser);
}

/* Starts after the first "[". `latest` has the newest item of each array of tables, which later headings mean. */
static bool take_heading(Parser *parser, Map *latest)
{
    bool is_array = parser_take(parser, "[");
    parser->key.count = 0;
    for (bool has_more = true; has_more;) {
        if (!enter_key_part(parser))
            return false;
        has_more = parser_take(parser, ".");
        const char *path = list_join(parser->arena, parser->key, "\n");
        const char *item = map_get(latest, path);
        if (is_array && !has_more) {
            if (!parser_enter_item(parser))
                return false;
            map_put(parser->arena, latest, path, (void *)parser->key.items[parser->key.count - 1]);
        } else if (item && !parser_enter(parser, item)) {
            return false;
        }
    }
    return parser_take(parser, is_array ? "]]" : "]");
}

bool parse_toml(Parser *parser)
{
    Map latest = {0};
    size_t depth = 0;
    for (skip_gaps(parser); *parser->at; skip_gaps(parser)) {
        bool is_heading = parser_take(parser, "[");
        if (!(is_heading ? take_heading(parser, &latest) : take_assignment(parser)))
            return false;
        parser->key.count = depth = is_heading ? parser->key.count : depth;
        parser_skip(parser, " \t");
        if (*parser->at && !is_one_of(*parser->at, "#\n"))
            return false;
    }
    return true;
}
