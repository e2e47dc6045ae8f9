/* A split index lists only what differs from a shared index, which lies beside it. A payload may have written both. */
#pragma once

#include "store/git/index.h"

/* The name of the shared file, or NULL if the index is whole. */
const char *git_shared_index_name(Arena *arena, const GitIndex *index);
/* Makes the index whole. If that fails, it stays as it was. */
bool git_index_join(Arena *arena, GitIndex *index, Text shared_file);
