/* Naming paths in one sentence. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* "a, b, c and 7 more". */
const char *name_some(Arena *arena, StringList paths);
/* `rest` follows "changed in the workspace". */
bool fail_conflicts(Arena *arena, StringList paths, const char *rest, Error *error);
