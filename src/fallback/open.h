/*
 * Without mounts of its own, a jail still needs a few files that Landlock cannot grant: those that we make up, its
 * own part of /proc, its own terminals, and /dev/shm. The gate opens them for it. Whatever the gate lets go on,
 * Landlock judges.
 */
#pragma once

#include "gate/gate.h"

Handler open_confined;
/* For link and unlink. */
Handler change_shared_memory;
/* In mode none, only the script and its like are made up. */
Handler open_unconfined;
