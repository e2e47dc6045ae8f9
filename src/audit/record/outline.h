/*
 * What can be learned of JSON text without building it: how many values it has, and the ids of its messages. It takes
 * any bytes, in pieces of any size, in bounded memory. So a message that cannot be read can still be answered by id.
 */
#pragma once

#include "base/text.h"

enum { OUTLINE_MESSAGES_MAX = 1024, OUTLINE_TOKEN_MAX = 8192 };

/* An object at the top, or in a list at the top, that has an id. Of two ids, the first counts. */
typedef struct {
    const char *id;   /* a JSON string or number, as it was spelled */
    bool is_response; /* of JSON-RPC: it has a result or an error, and no method */
} OutlineMessage;

typedef enum { EXPECTS_KEY, EXPECTS_ID, EXPECTS_OTHER } Expectation;

/* Zero-initialise it. */
typedef struct {
    size_t values; /* in the largest value at the top, that one included */
    bool is_list;
    LIST_OF(OutlineMessage) messages;

    /* The scanner's own. */
    Arena arena;
    size_t values_here;
    size_t depth;
    size_t message_depth; /* 0 outside a message */
    bool is_in_string;
    bool is_escaped;
    bool expects_value;
    Expectation expectation;
    bool is_in_token;
    Builder token;
    bool has_id;
    bool has_method;
    bool has_answer;
} Outline;

void outline_add(Outline *outline, Text piece);
/* It is then empty, and can be used again. */
void outline_free(Outline *outline);

#define SCOPED_OUTLINE __attribute__((cleanup(outline_free))) Outline
