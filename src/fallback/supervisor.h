/*
 * A session's init, without namespaces. The spawner (jail/spawner.h) must be in the payload's Landlock domain, where
 * the payload could kill it. So it is init's child, and init stays outside to kill the strays, and in the end all.
 */
#pragma once

#include "jail/init.h"

/* `other_tasks` is for set_limits. */
_Noreturn void supervise_spawner(Init *init, uint64_t other_tasks, void (*kill_all)(void));
