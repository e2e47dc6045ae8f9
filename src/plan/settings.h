/* Puts the caller's settings into the plan, and the paths that are shown below the jail's home. */
#pragma once

#include "plan/planner.h"
#include "settings/settings.h"

/* Where the payload finds the files of the caller's settings. */
const char *settings_folder(Arena *arena, const PlanRequest *request);
SettingsScope settings_scope(Arena *arena, const PlanRequest *request, MountList mounts);

/* Before the masks, as it shows folders. It fills in the planner's `settings` and `searches`. */
bool plan_settings(Planner *planner, Error *error);
/* After the masks, which git must ignore. */
void plan_settings_files(Planner *planner);
Seeds plan_seeds(const Planner *planner);
