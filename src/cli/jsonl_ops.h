/* The operations of --jsonl that act on what runs: input, signal, resize and publish. Each gets one result. */
#pragma once

#include "cli/jsonl_backlog.h"
#include "session/front.h"

typedef struct {
    Front *front;
    Backlog *backlog;
} Ops;

/* Answers it, or leaves it with its target for ops_send. */
void ops_take(const Ops *ops, const Request *label, const Op *op);
/* No more lines will come, so nothing is to wait for input. */
void ops_end_input(const Ops *ops);

/* Sends the next message to the worker of a request that has begun, unless one is under way. */
void ops_send(Pending *pending, int control);
/* Returns false if the worker's channel has ended. */
bool ops_receive(const Ops *ops, Pending *pending, int control);
/* The request has its result. What has not reached it goes to the job that it has left, or fails. */
void ops_conclude(const Ops *ops, Pending *pending);
