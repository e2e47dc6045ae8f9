/* The masks and pins that a session's jail should have by now. The rest of its plan stays as it was built. */
#pragma once

#include "plan/request.h"

/* By the request's searches. The list also has the files that tell git to ignore the masks. */
bool replan_masks(Arena *arena, const PlanRequest *request, const JailPlan *built, MountList *masks,
                  StringList *warnings, Error *error);
/* All mounts, with those masks and by the request's pins. A folder comes before what lies in it. */
MountList replan_pins(Arena *arena, const PlanRequest *request, const JailPlan *built, MountList masks);
