/* Where a repository keeps what, by gitrepository-layout(5). A payload may have written any of it. */
#pragma once

#include "store/view.h"

/* The top of the work tree around `path`, looking no higher than `top`; or NULL. */
const char *git_work_tree(Arena *arena, const char *path, const char *top);
/* The path that a ".git" file or a "commondir" file names, as it is written; or NULL. */
const char *git_pointer(const View *view, Arena *arena, const char *file);
/* The work tree's own folder in its repository: ".git", or where that leads. */
const char *git_folder(Arena *arena, const char *work_tree);
/* Where a linked work tree's history lies, or NULL for an ordinary one. */
const char *git_common_folder(Arena *arena, const char *work_tree);

typedef LIST_OF(Text) GitIndexes;

/* The index, and the files that a split index shares. False if one is there and too large to read. */
bool git_read_indexes(const View *view, Arena *arena, const char *folder, GitIndexes *indexes);
/* A line of a gitignore file for just that path. */
const char *git_ignore_line(Arena *arena, const char *work_tree, const char *path);
