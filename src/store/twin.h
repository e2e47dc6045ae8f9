/* An undo from another file system has only a copy of the old file. Its other names still have the file itself. */
#pragma once

#include "store/entry.h"

#include <stdint.h>

/* Looks in and around the workspace, within a budget. Links `to` to that inode if it has that content and time. */
bool link_to_lost_twin(int workspace, uint64_t inode, const char *fingerprint, struct timespec modified, Spot to);
