/*
 * Workers for --jobs and for the MCP server. Each is a fork of the front that does one job at a time. A job is one
 * line. The worker answers with records, and then with an empty line. The owner decides how many jobs run at once.
 */
#pragma once

#include "base/loop.h"
#include "session/front.h"

typedef struct Worker Worker;

/* Fill in all but `workers`. A `job` is the owner's tag, which the pool only hands back. */
typedef struct {
    Front *front;
    void *context;
    /* Runs in a new worker, whose front writes its records to `lines`. Returns the worker's exit status. */
    int (*work)(void *context, int lines, int control);
    void (*on_record)(void *context, void *job, Text record);
    /* Called once for each job. `is_lost` means that its worker ended without a result. */
    void (*on_end)(void *context, void *job, Text line, bool is_lost);
    /* Takes one packet from the socket, or returns false. If this is NULL, workers have no control socket. */
    bool (*on_control)(void *context, void *job, int control);
    bool is_single_use; /* a worker exits after its first job */
    bool is_steered;    /* the control socket is a stream, for steering.h; its last answer is taken before a result */
    Worker *workers;    /* the oldest first */
} Pool;

/* Gives the line, which has no newline, to an idle worker or a new one. If none can start, the job ends at once. */
void pool_submit(Pool *pool, void *job, Text line);
/* Starts a worker ahead of the next job, unless one is idle. */
void pool_prepare(Pool *pool);
unsigned pool_count_busy(const Pool *pool);
/* The control socket of the job's worker, or -1. */
int pool_control_of(const Pool *pool, const void *job);

/* Signals the worker of `job`, or with NULL all workers. Their jobs are not tried again. */
void pool_cancel(Pool *pool, const void *job, int signal_number);

/* Before and after a wait of the loop. Without `takes_records`, workers stall once their sockets are full. */
void pool_watch(Pool *pool, Loop *loop, bool takes_records);
void pool_serve(Pool *pool);
/* Takes all the records that workers have written by now. */
void pool_drain(Pool *pool);

/* Waits for every worker to exit. Cancel the busy ones first. */
void pool_close(Pool *pool);

/* In a worker: sends the records that are left, and the end of the job. */
void pool_end_job(Front *front);
/*
 * In a worker, or a front without workers: waits until `input` is readable or a cancelling signal has come. If it has
 * to wait, it prepares the next jail meanwhile. A failure sets errno.
 */
bool await_request(Front *front, int input);
