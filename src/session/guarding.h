/* What a run may not leave behind in the folders that it writes to directly. */
#pragma once

#include "session/storage.h"

/* Before the plan is made. */
bool storage_guard(Storage *storage, StringList *warnings, Error *error);
