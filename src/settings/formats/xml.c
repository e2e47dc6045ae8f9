/* XML's elements and their text. Attributes are passed over, and no entity but the five of XML itself is known. */
#include "settings/formats/parser.h"

#include <stdlib.h>

/* Returns what lies before `end`, or no start if that never comes. */
static Text take_through(Parser *parser, const char *end)
{
    const char *start = parser->at;
    const char *found = strstr(start, end);
    if (!found)
        return (Text){0};
    parser->at = found + strlen(end);
    return text_between(start, found);
}

/* Starts after the "&". */
static bool take_reference(Parser *parser, Builder *text)
{
    static const char *const names[] = {"amp;", "lt;", "gt;", "quot;", "apos;"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (parser_take(parser, names[index])) {
            builder_add_char(text, "&<>\"'"[index]);
            return true;
        }
    }
    int base = parser_take(parser, "#x") ? 16 : parser_take(parser, "#") ? 10 : 0;
    if (base)
        builder_add_codepoint(text, strtoul(parser_take_until(parser, ";<"), NULL, base));
    return base && parser_take(parser, ";");
}

static bool take_content(Parser *parser);

/* Starts after the "<". */
static bool take_element(Parser *parser)
{
    size_t depth = parser->key.count;
    const char *name = parser_take_until(parser, " \t\n/>");
    for (parser->at += strcspn(parser->at, "\"'/>"); is_one_of(*parser->at, "\"'");
         parser->at += strcspn(parser->at, "\"'/>"))
        if (!take_through(parser, *parser->at++ == '"' ? "\"" : "'").start)
            return false;
    if (parser_take(parser, "/>"))
        return true;
    bool is_whole = parser_take(parser, ">") && parser_enter(parser, name) && parser_enter_item(parser) &&
                    take_content(parser) && parser_take(parser, "</") && equal(parser_take_until(parser, ">"), name) &&
                    parser_take(parser, ">");
    parser->key.count = depth;
    return is_whole;
}

static bool take_content(Parser *parser)
{
    Builder text = {.arena = parser->arena};
    bool is_sound = true;
    while (is_sound && *parser->at && !starts_with(parser->at, "</")) {
        if (parser_take(parser, "<![CDATA[")) {
            Text data = take_through(parser, "]]>");
            is_sound = data.start;
            if (is_sound)
                builder_add(&text, data);
        } else if (parser_take(parser, "<!--")) {
            is_sound = take_through(parser, "-->").start;
        } else if (parser_take(parser, "<?") || parser_take(parser, "<!")) {
            is_sound = take_through(parser, ">").start;
        } else if (parser_take(parser, "<")) {
            is_sound = take_element(parser);
        } else if (parser_take(parser, "&")) {
            is_sound = take_reference(parser, &text);
        } else {
            builder_add_char(&text, *parser->at++);
        }
    }
    const char *value = text_copy(parser->arena, text_trim(text_of(builder_string(&text))));
    return is_sound && (!*value || parser_add(parser, value, false));
}

bool parse_xml(Parser *parser)
{
    return take_content(parser) && !*parser->at;
}
