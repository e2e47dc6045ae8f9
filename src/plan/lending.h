/* The host's Unix sockets that the payload may connect to. The front makes each connection; see session/lending.h. */
#pragma once

#include "plan/planner.h"

/* Gives each of them a place in the jail, for programs that look before they connect. */
void plan_lent_sockets(Planner *planner);
