/* What a run changed in the workspace. Plain data. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

typedef struct {
    const char *path;   /* relative to the workspace */
    mode_t before;      /* 0 if it was created */
    mode_t after;       /* 0 if it was deleted */
    const char *source; /* in a sandbox, where the new version lies, from the sandbox's folder */
} FileChange;

typedef LIST_OF(FileChange) FileChanges;

typedef struct {
    FileChanges changes;
    const char *sandbox; /* that keeps the changes, or NULL */
    bool is_applied;
    bool has_dropped;
} WorkspaceResult;
