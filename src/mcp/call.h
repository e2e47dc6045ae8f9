/* One tool call, from its request to its response. Plain data. */
#pragma once

#include "mcp/rpc.h"
#include "mcp/sharing.h"
#include "mcp/tools.h"
#include "store/sandbox.h"

/* A finished task stays until it is cleaned up. A following call is a status call that waits for a task. */
typedef enum { CALL_WAITING, CALL_RUNNING, CALL_ASKING, CALL_FOLLOWING, CALL_FINISHED, CALL_GONE } CallState;

typedef struct Call {
    struct Call *next;
    CallState state;
    Tool tool;
    json_t *arguments;
    Asker asker;
    char sandbox[SANDBOX_NAME_MAX + 1];
    char session[SANDBOX_NAME_MAX + 1]; /* or empty */
    bool job_has_terminal;              /* the job that it steers */
    double start;
    double seconds;  /* once it has ended */
    double deadline; /* for an answer, or for a person's; else infinite */
    double next_progress;

    SandboxUse use;  /* of the connection's sandbox */
    bool is_dropped; /* nobody will ask for it again */
    bool is_cleaned_up;

    json_t *question; /* its "rules", "message" and "token" */
    bool was_asked;
    bool is_approved;

    json_t *check;
    json_t *result; /* a record, or the answer of a job that runs nothing */
    Queue output;   /* a task's, so far */
} Call;
