/* The paths by which the caller knows the workspace, where they go through links. Commands use them too. */
#pragma once

#include "check/check.h"

typedef struct {
    StringList links;  /* the host's, on those paths */
    const char *start; /* as the caller's shell has it */
} Spelling;

/*
 * Looks at $PWD, $HOME and the `named` paths, and adds to the context's aliases. A link in a `writable` folder may be a
 * payload's, and is left out.
 */
Spelling find_spelling(Arena *arena, CheckContext *context, const char *start, StringList named, StringList writable);
