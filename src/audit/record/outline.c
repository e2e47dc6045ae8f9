#include "audit/record/outline.h"

#include <ctype.h>
#include <jansson.h>

#define DIGITS "0123456789"

/* NULL if there are none. */
static const char *after_digits(const char *at)
{
    return at && isdigit((unsigned char)*at) ? at + strspn(at, DIGITS) : NULL;
}

static bool is_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : after_digits(at);
    if (at && *at == '.')
        at = after_digits(at + 1);
    if (at && is_one_of(*at, "eE"))
        at = after_digits(at + 1 + is_one_of(at[1], "+-"));
    return at && !*at;
}

/* By JSON's grammar, which unlike jansson allows a lone surrogate. */
static bool is_string(const char *at)
{
    if (*at++ != '"')
        return false;
    while ((unsigned char)*at >= ' ' && *at != '"') {
        if (*at != '\\')
            at++;
        else if (is_one_of(at[1], "\"\\/bfnrt") || (at[1] == 'u' && strspn(at + 2, DIGITS "abcdefABCDEF") >= 4))
            at += 2;
        else
            return false;
    }
    return equal(at, "\"");
}

static void take_id(Outline *outline, Text token)
{
    if (outline->messages.count == OUTLINE_MESSAGES_MAX || token.length > OUTLINE_TOKEN_MAX ||
        strlen(token.start) < token.length || utf8_valid_length(token) < token.length ||
        (!is_number(token.start) && !is_string(token.start)))
        return;
    outline->has_id = true;
    LIST_ADD(&outline->arena, &outline->messages, (OutlineMessage){text_copy(&outline->arena, token)});
}

static void take_key(Outline *outline, Text token)
{
    json_auto_t *unescaped =
        memchr(token.start, '\\', token.length) ? json_loadb(token.start, token.length, JSON_DECODE_ANY, NULL) : NULL;
    Text key = json_is_string(unescaped) ? text_of(json_string_value(unescaped))
               : token.length >= 2       ? (Text){token.start + 1, token.length - 2}
                                         : token;
    outline->has_method |= text_is(key, "method");
    outline->has_answer |= text_is(key, "result") || text_is(key, "error");
    if (text_is(key, "id") && !outline->has_id)
        outline->expectation = EXPECTS_ID;
}

static void end_token(Outline *outline)
{
    if (!outline->is_in_token)
        return;
    bool is_key = outline->expectation == EXPECTS_KEY;
    outline->is_in_token = false;
    outline->expectation = EXPECTS_OTHER;
    (is_key ? take_key : take_id)(outline, builder_text(&outline->token));
    outline->token.length = 0;
    if (outline->has_id)
        outline->messages.items[outline->messages.count - 1].is_response = outline->has_answer && !outline->has_method;
}

static bool is_among_keys(const Outline *outline)
{
    return outline->message_depth && outline->depth == outline->message_depth;
}

/* Only the keys and the id of a message are kept. One byte past the limit shows that it was passed. */
static void add_to_token(Outline *outline, char byte)
{
    if (!is_among_keys(outline) || outline->expectation == EXPECTS_OTHER)
        return;
    outline->is_in_token = true;
    outline->token.arena = &outline->arena;
    if (outline->token.length <= OUTLINE_TOKEN_MAX)
        builder_add_char(&outline->token, byte);
}

static void count_value(Outline *outline)
{
    if (++outline->values_here > outline->values)
        outline->values = outline->values_here;
}

static void open_container(Outline *outline, char bracket)
{
    if (!outline->depth) {
        outline->is_list = bracket == '[';
        outline->values_here = 0;
        count_value(outline);
    }
    outline->expectation = EXPECTS_OTHER;
    outline->expects_value = true;
    outline->depth++;
    if (bracket == '{' && outline->depth == (outline->is_list ? 2 : 1)) {
        outline->message_depth = outline->depth;
        outline->expectation = EXPECTS_KEY;
        outline->has_id = outline->has_method = outline->has_answer = false;
    }
}

static void close_container(Outline *outline)
{
    if (is_among_keys(outline))
        outline->message_depth = 0;
    outline->depth -= outline->depth > 0;
}

static void scan_in_string(Outline *outline, char byte)
{
    add_to_token(outline, byte);
    outline->is_in_string = outline->is_escaped || byte != '"';
    outline->is_escaped = !outline->is_escaped && byte == '\\';
    if (!outline->is_in_string)
        end_token(outline);
}

/* A member of an object counts as one value, at its key. */
static void scan_outside_string(Outline *outline, char byte)
{
    bool is_space = is_one_of(byte, " \t\r\n:");
    bool is_closing = byte == '}' || byte == ']';
    bool is_opening = byte == '{' || byte == '[';
    if (is_space || is_closing || is_opening || byte == ',')
        end_token(outline);
    if (is_space)
        return;
    if (outline->expects_value && !is_closing)
        count_value(outline);
    outline->expects_value = byte == ',' && outline->depth;
    outline->is_in_string = byte == '"';
    if (is_opening)
        open_container(outline, byte);
    else if (is_closing)
        close_container(outline);
    else if (byte != ',')
        add_to_token(outline, byte);
    else if (is_among_keys(outline))
        outline->expectation = EXPECTS_KEY;
}

void outline_add(Outline *outline, Text piece)
{
    for (const char *at = piece.start; at < text_end(piece); at++) {
        if (!outline->is_in_string)
            scan_outside_string(outline, *at);
        else if (outline->is_in_token || outline->is_escaped || *at == '"' || *at == '\\')
            scan_in_string(outline, *at);
    }
}

void outline_free(Outline *outline)
{
    arena_free(&outline->arena);
    *outline = (Outline){0};
}
