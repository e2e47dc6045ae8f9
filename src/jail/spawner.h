/*
 * A session's jail runs many commands at once. Each has a reaper, a filter and a listener of its own, so the gate knows
 * whose call it answers, and the meter whose process it sees.
 *
 *   spawner ---- reaper ---- the command, and all its orphans
 *           '--- reaper ---- ...
 *
 * All commands share one Landlock domain, so that they can signal each other and use each other's sockets. A command is
 * killed by killing its reaper: its processes become strays, which init kills. With namespaces the spawner is init.
 */
#pragma once

#include "jail/init.h"

typedef struct {
    unsigned traits; /* of the commands' filters, beside those of init_filter_traits */
    bool forbids_nothing;
    /* Called whenever a reaper has gone. */
    void (*end_strays)(void);
} Spawning;

/* The caller has all of the payload's confinement but the filter, and is not dumpable. Ends with the channel. */
_Noreturn void spawner_serve(Init *init, const Spawning *spawning);

/* Whether a child of the spawner is no reaper. */
bool is_stray(pid_t child);
