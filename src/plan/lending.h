/* The host's Unix sockets that the payload may connect to. The front makes each connection; see session/lending.h. */
#pragma once

#include "plan/planner.h"

/* Finds the policy's sockets on the host. `prepared` must have its `ever_writable`. */
bool find_lent_sockets(Arena *arena, Prepared *prepared, Error *error);
/* Gives each a place in the jail, for programs that look before they connect. */
void plan_lent_sockets(Planner *planner);
