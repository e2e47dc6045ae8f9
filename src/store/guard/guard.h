/*
 * Guards what the host runs later, in the folders that a run writes to directly. What is there is pinned: the plan
 * makes it a read-only mount. What cannot be a mount is found by a sweep when the run has ended.
 */
#pragma once

#include "store/guard/baseline.h"
#include "store/guard/placeholder.h"
#include "store/guard/sweep.h"
#include "store/survey.h"

typedef struct {
    const char *path;
    Subfolders folders; /* only these can have a repository that is guarded */
} GuardRoot;

typedef struct {
    LIST_OF(GuardRoot) roots;
    StringList given;     /* by --guard */
    StringList read_only; /* by --ro */
    const char *home;     /* may be NULL */
    const char *store; /* a private folder that all of this user's runs share; NULL in a dry run, or if there is none */
    const char *state; /* may be NULL */
    bool includes_hooks; /* so only the given paths are guarded */
    bool has_mounts;
    bool is_dry_run;
} GuardRequest;

typedef struct {
    GuardScope scope;
    Baseline baseline;
    Placeholder placeholder;
    StringList read_only;
} Watched;

/* Zero-initialise it, and end with guard_close. */
typedef struct {
    LIST_OF(Watched) watched;
    StringList pins;
    size_t given_pins; /* the first so many are those of --guard */
    const char *state;
    pid_t cleaner; /* 0 unless it is our child */
    int lifeline;
    bool has_cleaner;
} Guard;

bool guard_open(Arena *arena, const GuardRequest *request, Guard *guard, StringList *warnings, Error *error);
/* Starts a process that sweeps in our place if we are killed, once the jail's `init` has gone. */
bool guard_start_cleaner(Guard *guard, pid_t init, Error *error);
/* Call when no process of the jail is left. */
Sweep guard_sweep(Arena *arena, const Guard *guard);
void guard_close(Guard *guard);
