/*
 * The guard as the front has it. A cleaner (store/files.h) takes the inventory and does the sweep: when it is told to,
 * or by itself if the front is killed.
 */
#pragma once

#include "store/files.h"
#include "store/guard/steps.h"

/* Zero-initialise it, and end with cleaner_close. */
typedef struct {
    Files files;
    GuardRequest request;
    GuardPins pins;
} GuardCleaner;

bool cleaner_open(Arena *arena, const GuardRequest *request, GuardCleaner *cleaner, StringList *warnings, Error *error);
/* From here on, if the front is killed, the cleaner sweeps once the jail's `init` has gone. */
bool cleaner_watch(Arena *arena, GuardCleaner *cleaner, pid_t init, Error *error);
/* Call when no process of the jail is left. The loss of the cleaner is among the failures. */
Sweep cleaner_sweep(Arena *arena, GuardCleaner *cleaner);
/* In a session. */
bool cleaner_step(Arena *arena, GuardCleaner *cleaner, GuardStep *step, Error *error);
void cleaner_close(GuardCleaner *cleaner);
