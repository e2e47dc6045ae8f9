/* After a run that wrote to the host directly: takes back what it did to guarded files, and loses none of it. */
#pragma once

#include "store/guard/inventory.h"

typedef struct {
    const char *path;
    const char *message;
} SetAside;

typedef struct {
    Arena *arena;
    const char *folder; /* where files are set aside; with NULL, or on another file system, they are renamed in place */
    unsigned moved;     /* numbers the files in that folder */
    LIST_OF(SetAside) set_aside;
    StringList warnings;
    StringList failures; /* a sentence for each thing that may still be there */
} Sweep;

/* `read_only` holds the paths that were read-only mounts: a change there is the host's own. */
void sweep_root(Sweep *sweep, const GuardScope *scope, const Inventory *baseline, StringList read_only);
