/* What a run changed in the workspace, as it saw it. Its layer is hostile: no link in it is followed. */
#pragma once

#include "base/error.h"
#include "model/changes.h"
#include "store/subtree.h"

#include <sys/types.h>

/* With a name of 255 bytes in it, a path still fits the kernel's limit. */
enum { FOLDER_PATH_MAX = 3800 };

/* A run's layer, and the two below it. */
typedef struct {
    Subtree *scratch;   /* holds the other two */
    const char *top;    /* the overlay's upper folder, or the private copy */
    const char *middle; /* the changes of earlier runs; NULL outside a sandbox */
    Subtree *host;
} Layers;

typedef struct {
    FileChanges changed; /* each folder directly before its content */
    FileChanges touched; /* files that were written or given a time, and hold what they held */
} RunChanges;

/* For an overlay. Fails with errno set: to ENAMETOOLONG for a folder past FOLDER_PATH_MAX. */
bool overlay_changes(Arena *arena, const Layers *layers, RunChanges *found);
/* Adds an entry of the top layer that is not a folder, to whichever list it belongs in. */
void add_written(Arena *arena, const Layers *layers, FileChange change, const struct stat *status, RunChanges *found);

/* Whether a folder of an overlay hides what the layers below have under its name. */
bool is_opaque(int folder);
/* '/' sorts before every other byte, which keeps a folder's content together. */
int compare_paths(const char *first, const char *second);
void sort_changes(FileChanges *changes);
/* A folder that came or went with its content goes without saying. */
bool change_is_implied(FileChanges changes, const FileChange *change);
size_t count_changes(FileChanges changes);
