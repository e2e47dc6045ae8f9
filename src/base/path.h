/* Paths as strings: nothing here but path_real looks at a file system. */
#pragma once

#include "base/text.h"

/* Joins `path` to `folder` unless it is absolute, and removes ".", ".." and doubled slashes. */
const char *path_resolve(Arena *arena, const char *folder, const char *path);
/* The path with links followed, or NULL with errno set. */
const char *path_real(Arena *arena, const char *path);
const char *path_name(const char *path);
const char *path_parent(Arena *arena, const char *path);
/* Whether `path` is `folder` or lies below it. Both must be resolved. */
bool path_within(const char *path, const char *folder);
bool path_within_any(const char *path, StringList folders);
/* What follows `folder` in a path within it; "" for the folder itself. */
const char *path_below(const char *path, const char *folder);
