/* Which of a sandbox's changes are held back from the host, because it would run them. */
#pragma once

#include "store/guard/inventory.h"

/* The reason for what lies in a folder that is held; it needs no message of its own. */
#define HELD_WITH_ITS_FOLDER ""

/*
 * `layer` holds what the changes create. `held` maps the path of each change that is held back to the reason. It may
 * hold some already, and gains those that cannot be made without one that is held.
 */
bool guard_hold(Arena *arena, const char *workspace, int layer, FileChanges changes, Map *held, Error *error);
/* Only the last part of that. */
void hold_dependent(Arena *arena, FileChanges changes, Map *held);
