/* Gives the payload the credentials' stand-ins, and keeps their values out of all that is passed in. */
#pragma once

#include "plan/planner.h"

/* In the caller's settings. Call it after plan_settings. */
void plan_stand_ins(Planner *planner);
/* A variable that holds a value gets the stand-in in its place, or is left out if there is none. Each has a warning. */
StringList without_credentials(Arena *arena, const Policy *policy, StringList stand_ins, StringList environment,
                               StringList *warnings);
