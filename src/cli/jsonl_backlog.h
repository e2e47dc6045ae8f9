/* The requests of --jsonl that have been read and not yet answered, and the order in which they start. */
#pragma once

#include "model/op.h"
#include "model/request.h"

/* An operation on its way to a request. */
typedef struct Delivery {
    struct Delivery *next;
    Arena arena;
    Request label; /* the id and the meta of its result */
    Op op;         /* its data shrinks as it is sent */
    size_t bytes;
    bool is_answered;
    bool is_under_way; /* the worker has yet to answer a message */
} Delivery;

typedef enum {
    PENDING_QUEUED,
    PENDING_SENT,
    PENDING_CHECKED,  /* its first record has come */
    PENDING_BEGUN,    /* its worker can be steered */
    PENDING_ANSWERED, /* it has its result, and its worker tidies up */
} PendingState;

typedef struct Pending {
    struct Pending *next;
    Arena arena;
    PendingState state;
    Request label;
    const char *refusal; /* why there is no line, or NULL */
    Arena line_arena;
    Text line; /* while it is queued */
    bool is_file_operation;
    bool takes_input;
    bool has_terminal;
    Delivery *deliveries; /* the oldest first */
} Pending;

/* Zero-initialise it. */
typedef struct {
    Pending *first; /* the oldest */
    size_t count;   /* of queued lines and of deliveries */
    size_t bytes;
} Backlog;

/* Whether no more lines are to be read for now. */
bool backlog_is_full(const Backlog *backlog);
Pending *backlog_add(Backlog *backlog, const Request *request, Text line);
/* The next that may start while at most `jobs` requests run; or NULL. */
Pending *backlog_next(const Backlog *backlog, unsigned jobs);
/* Call when its line is no longer needed. */
void backlog_drop_line(Backlog *backlog, Pending *pending);
/* The latest request with that id and no result, or NULL. */
Pending *backlog_find(const Backlog *backlog, const char *id);
void backlog_remove(Backlog *backlog, Pending *pending);

Delivery *backlog_add_delivery(Backlog *backlog, Pending *pending, const Request *label, const Op *op);
/* The oldest. */
void backlog_remove_delivery(Backlog *backlog, Pending *pending);
