/*
 * Guards what the host runs later, in the folders that a run writes to directly. What is there is pinned: the plan
 * makes it a read-only mount. What cannot be a mount is found by a sweep when the run has ended.
 */
#pragma once

#include "store/guard/baseline.h"
#include "store/guard/placeholder.h"
#include "store/guard/sweep.h"
#include "store/search.h"

/* In the state folder. */
#define SET_ASIDE "set-aside"

typedef struct {
    const char *path;
    Subfolders folders; /* only these can have a repository that is guarded */
} GuardRoot;
typedef LIST_OF(GuardRoot) GuardRoots;

typedef struct {
    GuardRoots roots;
    StringList given;     /* by --guard */
    StringList policies;  /* where jailexec finds its policy; guarded as if they were given */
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
    bool is_shared; /* other runs can use its baseline */
} Watched;

/* What the plan needs of a guard. */
typedef struct {
    StringList paths;
    size_t given_count; /* the first so many are those of --guard */
    StringList placeholders;
} GuardPins;

/* Zero-initialise it, and end with guard_close. */
typedef struct {
    LIST_OF(Watched) watched;
    GuardPins pins;
    const char *state;
    LookWatcher *watcher; /* for the inventories; may be NULL */
} Guard;

bool guard_open(Arena *arena, const GuardRequest *request, Guard *guard, StringList *warnings, Error *error);

/* A process of the jail that is left may plant more afterwards. */
Sweep guard_sweep(Arena *arena, const Guard *guard);
void guard_close(Guard *guard);
