/* The tools that act on a job of a session. */
#pragma once

#include "audit/record/json.h"
#include "session/live/client.h"

typedef struct {
    Text data;
    bool ends_input;
    bool has_terminal;
    double wait; /* for an answer */
} Typing;

/*
 * In a worker. Each returns the job's record, with what is new as `output`, of at most `limit` bytes; or NULL after a
 * failure.
 */
json_t *type_into_job(JobName job, Typing typing, uint64_t limit, Error *error);
json_t *stop_job(JobName job, uint64_t limit, Error *error);
