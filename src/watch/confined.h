/*
 * The check, in a child that has no files, no network, and capped time and memory. The child is a fork, so it sees
 * the policies that existed when it started: stop it after loading another.
 */
#pragma once

#include "check/check.h"

#include <sys/types.h>

/* Zero-initialise it. The child starts when it is first needed, and serves until it fails. */
typedef struct {
    pid_t child;
    int socket;
    double deadline;
} ConfinedCheck;

/* Other work can go on between the two. A crash, silence or a malformed answer is a failure. */
bool confined_ask(ConfinedCheck *confined, const CheckContext *context, const CheckInput *input, Error *error);
bool confined_answer(ConfinedCheck *confined, const Policy *policy, CheckReport *report, Error *error);
void confined_stop(ConfinedCheck *confined);
