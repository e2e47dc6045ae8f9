/* Detached copies of the host's mounts, with the flags that they will have in the jail. */
#pragma once

#include "jail/init.h"
#include "jail/jail.h"

/* In the front, which opens and sends, in the plan's order, what only a root caller can reach or id-map. */
bool send_sources(Arena *arena, Jail *jail, const Building *building, Error *error);
/* In init; -1 after a failure. */
int take_source(const Init *init, const Mount *mount);
/* The scratch space on disk, as such a mount. */
Mount scratch_source(const JailPlan *plan);
Mount image_source(const JailPlan *plan);
