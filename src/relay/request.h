/* What the gate asks of the relay. The answer is a request too, with `result` filled in. */
#pragma once

#include "base/address.h"
#include "base/codec.h"

typedef enum {
    RELAY_KNOWS,            /* the result is whether the address stands for a name */
    RELAY_EXPECT_QUESTIONS, /* this and the rest: the result is 0, or the errno for the payload */
    RELAY_CONNECT,
    RELAY_CONNECT_TO_STUB,
} RelayRequestKind;

typedef struct {
    RelayRequestKind kind;
    int socket; /* the payload's, or -1 */
    Endpoint destination;
    int result;
} RelayRequest;

enum { RELAY_REQUEST_BYTES_MAX = 64 };

Coder code_relay_request;
