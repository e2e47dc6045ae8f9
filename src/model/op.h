/* What a line of --jsonl with the key "op" asks for. Plain data. */
#pragma once

#include "policy/host.h"

/* What a file operation is to do is in its Request. */
typedef enum { OP_NONE, OP_FILE, OP_INPUT, OP_SIGNAL, OP_RESIZE, OP_PUBLISH, OP_UNKNOWN } OpKind;

typedef struct {
    OpKind kind;
    const char *name;
    const char *target; /* the id of a request, or of a job */
    Text data;
    bool ends_input;
    int signal;
    unsigned rows;
    unsigned columns;
    PortPair ports; /* 0 for the host's leaves the choice open */
} Op;
