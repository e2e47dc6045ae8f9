/*
 * What a session's earlier cells have bound, kept as text from one check to the next: imports, constants, and the
 * source of functions. With it, a cell is judged as if it followed them in one script.
 */
#pragma once

#include "check/script/script.h"

/* Binds what `memory` holds in the script's outermost scope. It stops quietly at text that it did not write. */
void recall(Script *script, const CellMemory *memory);
/* Parses a recalled function, which is put off until it is called. Returns false if it does not parse alone. */
bool parse_recalled_function(Script *script, Value *function);
/* At most CELL_MEMORY_MAX bytes. When room runs out, library names go first, then what was bound most recently. */
const char *memorize(Script *script);
