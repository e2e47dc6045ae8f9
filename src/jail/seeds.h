/*
 * Puts the plan's seeds into the jail's home. A sandbox's home outlasts a run, so the payload may have left anything
 * there. No link is followed, and whatever the payload has made or changed stays.
 */
#pragma once

#include "model/plan.h"

/* The seeds of the sandbox's last run are replaced or removed. */
bool sow_home(Arena *arena, int scratch, Seeds seeds, Error *error);
/* Whether the link is in place. It is not if something of the payload's was there. */
bool has_seed_link(Arena *arena, int scratch, const Seed *seed);
