/* What a payload did that the caller's settings bear on, going by the programs that it started. No I/O. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *command; /* such as "commit" */
    const char *folder;
    StringList overrides; /* the keys that its options set */
} GitUse;

/* Set `folders`, and leave the rest zero. Each use is kept once, up to a limit. */
typedef struct {
    StringList folders; /* of the host. Elsewhere, as in /tmp, a repository is the payload's own */
    LIST_OF(GitUse) git;
    StringList git_keys;         /* that "git config" was asked for */
    StringList programs;         /* by their paths, though the first may be a bare name */
    StringList package_managers; /* that may have fetched something */
} ToolUses;

void note_tool_use(Arena *arena, ToolUses *uses, StringList argv, const char *folder);
