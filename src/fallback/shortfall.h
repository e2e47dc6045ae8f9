/* What a plan loses without mounts. Each loss is refused, made up for, or named. */
#pragma once

#include "plan/planner.h"

bool plan_shortfall(Planner *planner, Error *error);
/* For masks and read-only paths in a writable folder, if there are any. */
void warn_of_exposed(Arena *arena, StringList paths, StringList *warnings);
