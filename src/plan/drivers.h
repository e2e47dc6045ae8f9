/* The scripts through which a session runs code. They lie in the jail, and run with the payload's rights. */
#pragma once

#include "plan/planner.h"

void plan_drivers(Planner *planner);
/* Where the payload finds one. */
const char *driver_path(Arena *arena, const PlanRequest *request, Language language);
