/* The state that a payload starts in, with namespaces or without. */
#pragma once

#include "jail/control.h"

/* If the host runs out of memory, the jail goes first. */
bool volunteer_for_oom(Error *error);
/* They stay blocked until payload_execute. */
bool reset_signals(Error *error);
/* For the whole process, whichever thread calls it. */
bool keep_cores(unsigned count, Error *error);
/* `other_tasks` are those of the same user that are not the payload's. */
bool set_limits(const JailPlan *plan, uint64_t other_tasks, Error *error);

typedef struct {
    const Command *command;
    const char *program; /* NULL if it was not found */
    char **argv;
    char **environment;
    int terminal; /* to take the place of the streams, or -1 */
    Isolation isolation;
    int failure; /* errno, once payload_execute has returned */
} Payload;

/* Searches PATH beforehand, so that there is exactly one execve, which the gate knows for ours. */
Payload payload_prepare(Arena *arena, const Command *command, int terminal, Isolation isolation);
/* It allocates nothing, and so is safe after vfork; but not for a file operation, from which it does not return. */
void payload_execute(Payload *payload);
/* Does that in a new child, and returns its id or -1. `failure` is set if the program has not started. */
pid_t payload_spawn(Payload *payload);
