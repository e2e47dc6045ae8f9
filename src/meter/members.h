/* The jail's processes. All of the meter reads /proc as the current folder; see work_in_proc. */
#pragma once

#include "base/process.h"
#include "base/text.h"

#include <sys/types.h>

typedef struct {
    pid_t init; /* which is no member */
    /* In the order of their ids. One that is born meanwhile may be missed. Sets errno. */
    bool (*list)(Arena *arena, pid_t init, IdList *members);
    bool has_own_network;
} Members;

/* For a gate that is PID 1 of a namespace that holds only the jail. */
bool list_namespace(Arena *arena, pid_t init, IdList *members);
/* None after a failure. */
IdList list_members(Arena *arena, const Members *members);
