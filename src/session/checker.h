/*
 * The check, in a child that has no files, no network, and capped time and memory. The child is a fork, so it sees
 * the policies that existed when it started: stop it after loading another.
 */
#pragma once

#include "check/check.h"

#include <sys/types.h>

/* Called every few milliseconds of a long wait. Returning false gives the wait up. */
typedef struct {
    bool (*keep_waiting)(void *context);
    void *context;
} Patience;

/* Zero-initialise it. The child starts when it is first needed, and serves until it fails. */
typedef struct {
    pid_t child;
    int socket;
    double deadline;
    const Patience *patience; /* may be NULL */
    bool is_unavailable;      /* the last failure was the host's, not the code's */
    bool has_died;            /* in the last failure it ended, rather than being slow or wrong */
} ConfinedCheck;

/* Silence, a malformed answer, or the crash of a new child is a failure. An old child that dies is replaced. */
bool confined_check(ConfinedCheck *confined, const CheckContext *context, const CheckInput *input, CheckReport *report,
                    Error *error);
/* Lets the child end by itself, while other work goes on. Only confined_stop may follow. */
void confined_dismiss(ConfinedCheck *confined);
void confined_stop(ConfinedCheck *confined);
