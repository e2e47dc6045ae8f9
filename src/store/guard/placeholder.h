/*
 * A mount needs something to stand on. Where a guarded path is missing, an empty folder holds its place while any run
 * needs it; git does not see an empty folder. The sticky bit marks it as ours, and each run holds a shared lock on it,
 * because removing it would end the mounts of the others.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    int lock; /* -1 if the path needs no placeholder */
    const char *path;
} Placeholder;

/* Does nothing unless the path would lie in `root`. */
bool placeholder_hold(Arena *arena, const char *root, const char *path, Placeholder *placeholder, Error *error);
void placeholder_release(Placeholder *placeholder);
