/*
 * Which of a session's commands could have changed a file since the guards last looked. The gate tells of each one's
 * calls; see gate/changes.h. What changes while there is no suspect is the user's doing.
 */
#pragma once

#include "base/loop.h"

#include <sys/types.h>

typedef struct Suspect {
    struct Suspect *next;
    pid_t worker;
    int marks;       /* from the gate; -1 once the command is over */
    bool is_watched; /* else it may be changing files for as long as it lives */
    bool is_alive;
    bool is_changing;
    bool is_suspected;
    bool may_be_cleared;
    short has_marks;
} Suspect;

/* Returns the gate's end of the channel, or -1. */
int suspects_add(Suspect **first, pid_t worker, bool is_watched);
void suspects_read(Suspect *first);
void suspects_watch(Suspect *first, Loop *loop);
/* No process of that worker's is left. */
void suspects_end(Suspect *first, pid_t worker);
/* Before the events are read. Returns whether there is any to clear: their changes all lie among those events. */
bool suspects_begin_clearing(Suspect *first);
/* After the guards have seen to the events. */
void suspects_clear(Suspect **first);

typedef struct {
    bool is_alive;
    bool is_changing;
    bool is_suspected;
    bool has_marks; /* by the last wait */
} Suspicion;

/* Of any of them. */
Suspicion suspects_sum(const Suspect *first);
