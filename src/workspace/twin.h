/* An undo from another file system has only a copy of the old file. Its other names still have the file itself. */
#pragma once

#include "workspace/entry.h"

#include <stdint.h>

/* Looks in the workspace and then around it, within a budget, and links `to` to that inode if it still has that
 * content. */
bool link_to_lost_twin(int workspace, uint64_t inode, const char *fingerprint, Spot to);
