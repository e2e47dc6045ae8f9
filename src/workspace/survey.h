/* A quick look at a folder, whose cost does not grow with its size. */
#pragma once

#include "base/text.h"

enum { SURVEYED_ENTRIES = 64 };

typedef struct {
    StringList paths;       /* the first entries, nearest the top first; .git and node_modules are not entered */
    bool has_foreign_owner; /* some entry's user or group is not the expected one */
    bool may_hold_mount;    /* one was seen, or not everything was */
} Survey;

/* With `checks_owners`, the expected owner is the caller; for root, that of the folder itself. */
Survey survey_folder(Arena *arena, const char *folder, bool checks_owners);

bool has_mount_below(Arena *arena, const char *folder);
/* Before Linux 6.6 tmpfs has no user xattrs, without which overlayfs cannot delete a folder. */
bool memory_can_hold_a_layer(void);
