/* What a copy-on-write layer changes in the folder below it. The layer is hostile: no link in it is followed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

typedef struct {
    const char *path; /* relative to the workspace */
    mode_t before;    /* 0 if it was created */
    mode_t after;     /* 0 if it was deleted */
    bool is_covered;  /* a folder above it in the layer hides all that the workspace has there */
} FileChange;

typedef LIST_OF(FileChange) FileChanges;

/*
 * Every file and folder that differs, each folder directly before its content. With `is_copy` the layer is the whole
 * tree rather than an overlay's upper folder. `unchanged` gets the layer's other entries.
 */
bool layer_changes(Arena *arena, int layer, int workspace, bool is_copy, FileChanges *changes, StringList *unchanged,
                   Error *error);
void sort_changes(FileChanges *changes);
