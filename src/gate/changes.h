/*
 * Tells a session's server when a command may be changing files, so that the guards know the user's changes from the
 * payload's. Paths play no part in it: a payload can swap one after the gate has read it.
 */
#pragma once

#include "gate/caller.h"

enum { CHANGING_THREADS_MAX = 256 };

/* Set the first. */
typedef struct {
    int server; /* gets CHANGES_BEGIN and CHANGES_END, in turn; or -1 */
    bool has_begun;
    bool has_lost_count; /* so it never ends */
    double due;
    size_t count;
    pid_t threads[CHANGING_THREADS_MAX]; /* whose calls may not have returned */
} Changes;

void changes_begin(Changes *changes);
/* Before the call is answered. These three take NULL. */
void changes_note(Changes *changes, const Caller *caller);
/* When to call the next. */
double changes_due(const Changes *changes);
void changes_try_to_end(Changes *changes);
