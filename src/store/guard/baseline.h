/*
 * The inventory that a folder is compared with after a run. Runs that overlap share the first one's: a later run would
 * otherwise take for the user's own what an earlier one has planted, and is about to lose. It is a file that each run
 * holds a shared lock on, and that the last one removes. If all of them were killed, the next run finds it.
 */
#pragma once

#include "store/guard/inventory.h"

typedef struct {
    int file; /* -1 if it is not shared */
    const char *path;
    Inventory inventory;
    StringList folders; /* to search for repositories after the run */
    bool was_abandoned; /* it is that of runs that were killed */
} Baseline;

/* `present` gets the inventory as it is now. Without the file, fails with errno set, and uses that as the baseline. */
bool baseline_join(Arena *arena, const char *store, const GuardScope *scope, StringList folders, Baseline *baseline,
                   Inventory *present);
/* For a session, which shares its own only while it has something to sweep. One that is there already stays. */
void baseline_share(Baseline *baseline);
void baseline_leave(Baseline *baseline);
