/* Building the jail, starting the payload in it, and watching that. A failure is in `run->error`. */
#pragma once

#include "session/state.h"

bool make_plan(Run *run);
/* Begins to build the jail, and does not wait for it. */
bool start_jail(Run *run);
/* Starts the payload. `is_building` is what start_jail has returned. */
bool launch(Run *run, bool is_building);
void watch_payload(Run *run);

/* A session's worker, which has the jail already, needs only these. */
void show_warnings(Run *run);
/* One pipe for both keeps their order, where they go to one place and no record needs them apart. */
bool can_merge_output(const Front *front);
/* Without namespaces a copy of the workspace lies elsewhere, and a file operation is to reach that copy. */
StringList argv_in_jail(const Run *run, StringList argv);
Watch describe_watch(Run *run);
