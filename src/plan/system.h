/* What every jail has, whatever it is for. */
#pragma once

#include "plan/planner.h"

/* The read-only system, /dev, /proc, the scratch folders and our own files under /etc. */
void plan_system(Planner *planner, bool has_relay);
/* Call it after the host's other paths are planned, as it fills in around them. */
void plan_public_folders(Planner *planner);
/* Where the jail has our settings for git. */
const char *git_settings_path(const Planner *planner);
const char *jails_shell(Arena *arena, const Prepared *prepared);
