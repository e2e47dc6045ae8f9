/* What a sandbox knows of its size and its surroundings, and the disk space that it holds in reserve. */
#pragma once

#include "store/sandbox.h"

/* Whatever cannot be read is unknown. */
void facts_load(Sandbox *sandbox);
bool facts_save(Sandbox *sandbox, Error *error);
/* Makes the sizes exact, by a walk through all that the sandbox holds. */
bool facts_measure(Sandbox *sandbox, Error *error);

/* Whether that much can be written and still leave some room. */
bool disk_has_room(const Sandbox *sandbox, uint64_t bytes);
/* Sets the reserve aside while the disk has room, and gives it up when it has none. */
void keep_reserve(const Sandbox *sandbox);
