#include "relay/http/message.h"

#include <ctype.h>
#include <stdio.h>

enum { SKIP_BODY = 1 };

/* What comes after the head is a trailer, which is dropped. */
static int add_to_head(llhttp_t *parser, Builder *part, const char *bytes, size_t length)
{
    Message *message = parser->data;
    if (message->has_head)
        return HPE_OK;
    message->head_bytes += length;
    if (message->head_bytes > HEAD_BYTES_MAX || message->headers.count > HEADERS_MAX)
        return HPE_USER;
    builder_add(part, (Text){bytes, length});
    return HPE_OK;
}

static int on_target(llhttp_t *parser, const char *bytes, size_t length)
{
    return add_to_head(parser, &((Message *)parser->data)->target, bytes, length);
}

static int on_target_end(llhttp_t *parser)
{
    ((Message *)parser->data)->has_target = true;
    return HPE_OK;
}

static int on_name(llhttp_t *parser, const char *bytes, size_t length)
{
    return add_to_head(parser, &((Message *)parser->data)->name, bytes, length);
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length)
{
    return add_to_head(parser, &((Message *)parser->data)->value, bytes, length);
}

static bool is_token(const char *name)
{
    for (const char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !is_one_of(*letter, "!#$%&'*+-.^_`|~"))
            return false;
    return *name;
}

/* llhttp lets an empty name pass. */
static int on_header(llhttp_t *parser)
{
    Message *message = parser->data;
    Arena *arena = &message->arena;
    if (!message->has_head && !is_token(builder_string(&message->name)))
        return -1;
    if (!message->has_head)
        LIST_ADD(arena, &message->headers,
                 (Header){builder_string(&message->name), text_copy(arena, text_trim(builder_text(&message->value)))});
    message->name = message->value = (Builder){.arena = arena};
    return HPE_OK;
}

static int on_head(llhttp_t *parser)
{
    Message *message = parser->data;
    message->has_head = true;
    return !message->hooks.on_head(message->hooks.context) ? -1 : message->has_no_body ? SKIP_BODY : HPE_OK;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t length)
{
    const Message *message = parser->data;
    if (length)
        message->hooks.on_body(message->hooks.context, (Text){bytes, length});
    return HPE_OK;
}

static int on_end(llhttp_t *parser)
{
    ((Message *)parser->data)->has_ended = true;
    return HPE_PAUSED;
}

void message_begin(Message *message, llhttp_type_t type, MessageHooks hooks)
{
    static const llhttp_settings_t settings = {.on_url = on_target,
                                               .on_url_complete = on_target_end,
                                               .on_status = on_target,
                                               .on_header_field = on_name,
                                               .on_header_value = on_value,
                                               .on_header_value_complete = on_header,
                                               .on_headers_complete = on_head,
                                               .on_body = on_body,
                                               .on_message_complete = on_end};
    arena_free(&message->arena);
    *message = (Message){.hooks = hooks};
    message->target = message->name = message->value = (Builder){.arena = &message->arena};
    llhttp_init(&message->parser, type, &settings);
    message->parser.data = message;
}

static const char *parse(Message *message, Text *rest)
{
    llhttp_errno_t result = llhttp_execute(&message->parser, rest->start, rest->length);
    *rest =
        text_between(result == HPE_PAUSED ? llhttp_get_error_pos(&message->parser) : text_end(*rest), text_end(*rest));
    if (result == HPE_OK || result == HPE_PAUSED)
        return NULL;
    if (result == HPE_PAUSED_H2_UPGRADE || message->parser.method == HTTP_PRI)
        return "it is HTTP/2, and here only HTTP/1.1 can be used; turn HTTP/2 off in the client";
    if (result == HPE_CB_HEADER_VALUE_COMPLETE)
        return "a header has no proper name";
    return result == HPE_USER ? "its head is over 128 KiB or 1,000 headers" : llhttp_get_error_reason(&message->parser);
}

/* curl sends a query's UTF-8 as it is. Strict llhttp takes only ASCII in a target, so it is given escapes. */
const char *message_read(Message *message, Text *rest)
{
    const char *problem = NULL;
    while (!problem && rest->length && message->parser.type == HTTP_REQUEST && !message->has_target) {
        char escape[sizeof "%FF"];
        size_t count = 0;
        while (count < rest->length && isascii(rest->start[count]) && rest->start[count] != '\n')
            count++;
        Text part = {rest->start, count ? count : 1};
        *rest = text_after(*rest, part.length);
        if (!isascii(*part.start))
            part = (Text){escape, (size_t)snprintf(escape, sizeof escape, "%%%02X", (unsigned char)*part.start)};
        problem = parse(message, &part);
    }
    return problem || message->has_ended || !rest->length ? problem : parse(message, rest);
}

void message_finish(Message *message)
{
    /* Whether that was a proper end shows in `has_ended`. */
    (void)llhttp_finish(&message->parser);
}

bool header_is(const Header *header, const char *names)
{
    SCOPED_ARENA arena = {0};
    return is_word_in(lower_case(&arena, header->name), names);
}

StringList header_items(Arena *arena, const Message *message, const char *name)
{
    StringList items = {0};
    FOR_EACH (header, message->headers)
        if (strcasecmp(header->name, name) == 0)
            list_extend(arena, &items, list_split(arena, lower_case(arena, header->value), ", \t"));
    return items;
}

/* llhttp forgets its flags only after the pause at a message's end. */
bool message_is_chunked(const Message *message)
{
    return message->parser.flags & F_CHUNKED && !message->has_no_body;
}

void add_body(const Message *message, Text bytes, Queue *out)
{
    char size[32];
    bool is_chunked = message_is_chunked(message);
    if (is_chunked)
        queue_add(out, (Text){size, (size_t)snprintf(size, sizeof size, "%zx\r\n", bytes.length)});
    queue_add(out, bytes);
    if (is_chunked)
        queue_add(out, text_of("\r\n"));
}
