/*
 * Changing the workspace while its owner works in it. A new version is made whole under another name, and exchanged
 * with the old one in a single call. The old one is then read once more: if it is not what was expected, it goes back.
 */
#pragma once

#include "store/journal.h"

/* Stops at the first path that has changed since the journal was made, and names it in `conflict`. */
bool swap_to_after(Journal *journal, const char **conflict, Error *error);
/* Where a path has changed, one version gives way and is kept: the journal's, or if it is forced, the workspace's. */
bool swap_to_before(Journal *journal, Error *error);
