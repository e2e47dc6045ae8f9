/* The processes that are still running when the payload has exited, and are about to be killed. */
#pragma once

#include "meter/members.h"
#include "model/plan.h"
#include "model/protocol.h"

/* Names them in the report, with the files of the workspace that they have open for writing. Sets errno. */
bool list_leftovers(Arena *arena, const JailPlan *plan, const Members *members, Report *report);
