/* The host's folders and files that every jail shows. They are looked up again only after a change. */
#pragma once

#include "model/plan.h"

/* Zero-initialise it, and free its arena. */
typedef struct {
    Arena arena;
    MountList mounts;
    StringList folders; /* in which a change could matter */
    double found_at;
} SystemPaths;

/* Adds a copy of them to `mounts`. A SystemPaths serves one list of patterns. */
void add_system_paths(SystemPaths *known, StringList patterns, Arena *arena, MountList *mounts);
