/* Puts the caller's toolchain into a plan. */
#pragma once

#include "plan/planner.h"

/* What holds for every request, and so may be part of a frame. Call it before the workspace is planned. */
void plan_toolchain(Planner *planner);
/* What depends on the project's files: its venvs, and the files that choose versions. Call it before the masks. */
void plan_project_tools(Planner *planner);
