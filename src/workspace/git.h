/* What jailexec needs to know of a repository, read from its files. A payload may have written them. */
#pragma once

#include "base/text.h"

/* The top of the work tree around `path`, looking no higher than `top`; or NULL. */
const char *git_work_tree(Arena *arena, const char *path, const char *top);
/* Where a linked work tree's history lies, or NULL for an ordinary one. */
const char *git_common_folder(Arena *arena, const char *work_tree);
/* Whether the index holds the path, or anything below it. */
bool git_tracks(Arena *arena, const char *work_tree, const char *path);
/* The same, for the content of an index and a path from the top of its work tree. */
bool git_index_holds(Text index, const char *path);
/* A line of a gitignore file for just that path. */
const char *git_ignore_line(Arena *arena, const char *work_tree, const char *path);
