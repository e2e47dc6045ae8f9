/*
 * Layout 1 kept one layer for all runs, the bases' fingerprints in the file "bases", and each journal in a file of its
 * own. Nothing of that is altered until `about` names the new layout, so a migration that is cut short starts again.
 */
#pragma once

#include "store/sandbox.h"

/* Leaves the merging of the old layer to be done, as an interrupted run does. */
bool migrate_layout_1(Sandbox *sandbox, Error *error);
