/* Building the jail, starting the payload in it, and watching that. A failure is in `run->error`. */
#pragma once

#include "session/state.h"

bool make_plan(Run *run);
/* Begins to build the jail, and does not wait for it. */
bool start_jail(Run *run);
/* Starts the payload. `is_building` is what start_jail has returned. */
bool launch(Run *run, bool is_building);
void watch_payload(Run *run);
