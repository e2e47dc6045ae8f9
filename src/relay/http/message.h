/* One HTTP/1 request or response, as llhttp reads it. The head is kept, and the body only passes through. No I/O. */
#pragma once

#include "base/queue.h"

#include <llhttp.h>

enum { HEAD_BYTES_MAX = 128 * 1024, HEADERS_MAX = 1000 };

typedef struct {
    const char *name;
    const char *value;
} Header;

typedef struct {
    void *context;
    /* Returns false to read no further. */
    bool (*on_head)(void *context);
    void (*on_body)(void *context, Text bytes);
} MessageHooks;

/* It must not move. */
typedef struct {
    llhttp_t parser;
    MessageHooks hooks;
    Arena arena;
    bool has_no_body; /* whatever its head says; on_head may set it */
    bool has_target;
    bool has_head;
    bool has_ended;
    Builder target; /* of a request, with bytes beyond ASCII as escapes; or a response's reason */
    LIST_OF(Header) headers;
    Builder name;
    Builder value;
    size_t head_bytes;
} Message;

/* Zero-initialise the message before the first call. */
void message_begin(Message *message, llhttp_type_t type, MessageHooks hooks);
/* Takes bytes from `rest`, up to the message's end. Returns NULL, or why they are not HTTP that we read. */
const char *message_read(Message *message, Text *rest);
/* When the connection has ended, which may end a response. */
void message_finish(Message *message);

bool header_is(const Header *header, const char *names);
/* The items of all headers of that name, in lower case. */
StringList header_items(Arena *arena, const Message *message, const char *name);
bool message_is_chunked(const Message *message);
/* Adds a piece of the body as the message frames it. An empty piece is the end. */
void add_body(const Message *message, Text bytes, Queue *out);
