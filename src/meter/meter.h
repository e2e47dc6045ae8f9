/* Measures the whole process tree and the scratch space, and decides when a limit is passed. */
#pragma once

#include "meter/idle.h"
#include "meter/memfds.h"
#include "meter/processes.h"
#include "session/watch.h"

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    Usage now;
    double next_look;
    double deadline;      /* of the run */
    bool is_at_slow_work; /* a walk or a survey, in the midst of which the looks go on */

    bool is_busy; /* some process was runnable at the last look */
    Stillness stillness;
    double last_full_look;
    Arena last_arena;
    ProcessList last_processes;
    double seen_cpu_seconds; /* summed look by look */
    double crowded_since;

    Holdings holdings; /* as last surveyed */
    Memfds memfds;
    bool has_segments;
    bool is_survey_wanted;
    bool is_survey_fresh;
    double next_survey;
    double doubtful_since;
    long child_in_doubt;

    double next_disk_walk;
    uint64_t free_at_walk;
    uint64_t walked_bytes;
    uint64_t promised_bytes; /* to fallocate, since that walk */
    double unreadable_since;
} Meter;

/* Updates the usage and the peaks, and sets the time of the next look. */
void meter_look(Meter *meter);
/* Whether the kernel has enforced a limit. */
void meter_ask_cgroup(Meter *meter);
/* After the payload's death. */
void meter_finish(Meter *meter);

/* The rest is for the meter's own parts. Each kind of measuring may take one part in WORK_SHARE of the time. */
enum { WORK_SHARE = 10 };

/* Whether a state has lasted longer than in honest programs, which pass through it. */
bool has_lasted(double *since, bool holds);
/* Looks if that is due. Returns false once the run is to end. */
bool meter_keep_looking(void *context);

/* meter_disk.c. meter_scratch returns how much of the scratch space is memory. */
void meter_begin_disk(Meter *meter);
/* Ends the run if the scratch space has no room for that much more. */
void meter_expect_disk(Meter *meter, uint64_t bytes);
void meter_walk_disk(Meter *meter, bool is_last);
uint64_t meter_scratch(Meter *meter);

/* meter_memory.c */
void meter_survey_holdings(Meter *meter);
void meter_memory(Meter *meter, ProcessList processes, uint64_t in_scratch);
