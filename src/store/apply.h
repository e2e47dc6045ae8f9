/* Apply and undo. Either changes all that it was asked to, or on a conflict nothing. */
#pragma once

#include "store/selection.h"

typedef struct {
    FileChanges changes;  /* made to the workspace */
    StringList warnings;  /* a sentence each */
    StringList conflicts; /* paths, after a failure for that reason */
} Applied;

bool sandbox_apply(Sandbox *sandbox, const Selection *selection, Applied *applied, Error *error);
/* Takes back the latest apply that has changed any of the paths, or only those paths of it. */
bool sandbox_undo(Sandbox *sandbox, const Selection *selection, Applied *undone, Error *error);
