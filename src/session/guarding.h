/* What a run may not leave behind in the folders that it writes to directly. */
#pragma once

#include "session/storage.h"

/* Before the plan is made. */
bool storage_guard(Storage *storage, StringList *warnings, Error *error);
/* For a session: the folders that the guard was opened with, as a later search has found them. */
GuardRoots guard_roots(Arena *arena, const Storage *storage, SearchResults searches);

Violation violation_of(const SetAside *file);
#define AFTER_FAILED_SWEEP "; look there before you run git or a shell in it"
