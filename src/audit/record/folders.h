/* Sums up a long list of changed files in a few entries. */
#pragma once

#include "audit/record/json.h"

typedef struct {
    const char *path;
    const char *change; /* "created", "modified" or "deleted" */
} ChangedPath;

typedef LIST_OF(ChangedPath) ChangedPaths;

/*
 * At most 40 objects, each with a `path` and a count for each kind of change. A path is a file, "FOLDER/" for all that
 * is below it, or that and a star for the files directly in it. Small folders are opened first. It sorts `paths`.
 */
json_t *count_by_folder(ChangedPaths paths);
