/* Measures the whole process tree and the scratch space, and decides when a limit is passed. */
#pragma once

#include "watch/processes.h"
#include "watch/watch.h"

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    Usage now;
    bool is_busy;          /* some process was runnable at the last look */
    bool has_hidden_files; /* the payload made a memfd or a System V segment, which no process need map */
    Arena last_arena;
    ProcessList last_processes;
    double seen_cpu_seconds; /* summed look by look */
    bool is_walking;
    double unreadable_since;
    double next_look;
    double next_disk_walk;
    uint64_t free_at_walk;
    uint64_t walked_bytes;
    double crowded_since;
    double doubtful_since;
} Meter;

/* Updates the usage and the peaks, and sets the time of the next look. */
void meter_look(Meter *meter);
/* Whether the kernel has enforced a limit. */
void meter_ask_cgroup(Meter *meter);
/* After the payload's death. */
void meter_finish(Meter *meter);
