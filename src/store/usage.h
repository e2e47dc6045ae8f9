/* How much disk a scratch space takes. A file with several names counts once, and nothing counts as less than 1 KiB. */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Set `arena` and `limit`, and leave the rest zero unless a comment says otherwise. */
typedef struct {
    Arena *arena;
    uint64_t limit; /* at which counting stops */
    uint64_t bytes;
    bool (*may_go_on)(void *context); /* asked at each entry, if it is set */
    void *context;
    Map linked;
} DiskUsage;

uint64_t entry_bytes(const struct stat *status);

/* Each fails with errno set, as tree_walk does; reaching the limit is no failure. */
bool usage_add_folder(DiskUsage *usage, int parent, const char *name);
bool usage_add_sandbox(DiskUsage *usage, int sandbox);
/* All of a scratch space but the changes of earlier runs. */
bool usage_add_scratch(DiskUsage *usage, int scratch);
/* Those changes, less what the run's own layer has replaced or deleted. */
bool usage_add_earlier_changes(DiskUsage *usage, int scratch);

/* Moves folders that lie too deep for any path to name into the jail's /tmp. Returns how many, or -1. */
int flatten_scratch(int scratch);
