/* What /proc says of the jail's processes. One that ends while it is read counts as nothing. */
#pragma once

#include "meter/descriptors.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t id;
    pid_t parent;
    const char *folder; /* below /proc: the process's, or a living thread's if the first has exited */
    pid_t reaper;       /* in a session, the one that it descends from or is; see accounts.h */
    bool is_init;       /* or another process of ours */
    bool is_alive;
    bool is_runnable;
    bool has_not_executed;
    unsigned threads;
    double own_cpu_seconds;
    double cpu_seconds; /* with that of the children that it has reaped */
    uint64_t address_space;
    uint64_t anonymous;
    uint64_t in_shared_files; /* mapped from files in memory */
    uint64_t resident;        /* its anonymous and shared memory, however many others share it */
} Process;

typedef LIST_OF(Process) ProcessList;

/* The members, and then init. */
bool list_processes(Arena *arena, const Members *members, ProcessList *processes);

/* Slower: its fair share, less the mappings that are counted as files. */
uint64_t proportional_memory(const Process *process, dev_t scratch, const Descriptors *descriptors);

/* Whether it has exited or started another program since it was listed. */
bool has_left_its_memory(const Process *process);
