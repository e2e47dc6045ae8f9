/*
 * Lets git read a repository that lies outside the workspace. The jail gets the history and no other file of the work
 * tree, so its copy of the index tells git not to miss those.
 */
#pragma once

#include "plan/planner.h"

/* Call it when the host's paths are planned, and before the masks. */
bool plan_history(Planner *planner, Error *error);
/* NAME=VALUE for the payload. */
StringList history_variables(Arena *arena, const OuterRepository *repository, const JailPlan *plan);
/* What stands in git's way, and the flags that let it read and write; NULL if nothing does. */
const char *history_advice(Arena *arena, const OuterRepository *repository, const JailPlan *plan);
