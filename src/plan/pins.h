/* Pins: mounts that keep a path in its place. */
#pragma once

#include "plan/planner.h"

/* On what the host runs, and on the folders above all that is protected. */
void plan_pins(Planner *planner);
