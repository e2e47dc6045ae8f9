/*
 * One turn of an event loop: each part says what it waits for, the process waits once, and then each part looks at
 * what has come. Nothing is called back, so a turn cannot begin inside another.
 */
#pragma once

#include "base/arena.h"

#include <math.h>
#include <poll.h>
#include <stdbool.h>

/* Start with NEW_LOOP, and end with loop_free. */
typedef struct {
    Arena arena;
    LIST_OF(struct pollfd) polls;
    LIST_OF(short *) answers;
    double deadline;
} Loop;

#define NEW_LOOP ((Loop){.deadline = INFINITY})
#define SCOPED_LOOP __attribute__((cleanup(loop_free))) Loop

/* The next wait sets `*answer` to the events that have come. With -1 for `fd`, none will. */
void loop_watch(Loop *loop, int fd, short events, short *answer);
/* The next wait ends by this time of the monotonic clock. */
void loop_wake_at(Loop *loop, double time);
/* Waits, and forgets what it waited for. A failure sets errno. */
bool loop_wait(Loop *loop);
void loop_free(Loop *loop);
