/* What a copy-on-write layer changes in the folder below it. The layer is hostile: no link in it is followed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

typedef struct {
    const char *path; /* relative to the workspace */
    mode_t before;    /* 0 if it was created */
    mode_t after;     /* 0 if it was deleted */
} FileChange;

typedef LIST_OF(FileChange) FileChanges;

/* Every file and folder that differs, each folder directly before its content. */
bool layer_changes(Arena *arena, int layer, int workspace, FileChanges *changes, Error *error);
void sort_changes(FileChanges *changes);
