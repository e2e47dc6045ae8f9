/* What a path is to git, by its spelling alone. Paths start from the workspace. */
#pragma once

#include "base/text.h"

/* Whether it is a ".git", or lies in one. */
bool git_path_is_internal(const char *path);
bool git_path_is_index(const char *path);
/* A lock that git takes while it replaces the file of that name less ".lock". */
bool git_path_is_lock(const char *path);
/* For a path in a repository's store of objects, which any branch may need, the repository's git folder; or NULL. */
const char *git_store_of(Arena *arena, const char *path);
