/* Where a ledger may lie. SQLite's log is shared through memory, which does not reach from one machine to another. */
#pragma once

#include "base/error.h"

/* `path` is the ledger's file, which need not exist yet. */
bool is_on_local_storage(const char *path, Error *error);
