/* Builds the jail's root on the stage. Entering the root leaves the stage and the host's mounts behind. */
#pragma once

#include "jail/init.h"

/* Needs no plan. */
bool set_stage(Init *init, Error *error);
/* Carries out the plan, and after a frame those that follow it, and enters the root. */
bool build_root(Init *init, Error *error);
/* For a process in the namespaces of a jail that is built; see remount.h. */
bool add_to_root(Arena *arena, int root, MountList mounts, Error *error);
