/* Files of a workspace that the host runs later without being asked to. Knowing them is best effort. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

typedef enum {
    GUARD_NONE,
    GUARD_ALWAYS,
    GUARD_SETTINGS, /* git's; harmless unless one names a program */
} Guard;

/* The real paths of the start-up files and hooks that exist, and of the hooks' folder. */
StringList guarded_files(Arena *arena, const char *workspace);

/* For making `path`, relative to the workspace, an entry of the type `after` where it was `before`. */
Guard guard_of(const char *path, mode_t after, mode_t before);

/* The name of a git setting that runs a program, and that `old_settings` lacks with that value; or NULL. */
const char *new_program_setting(Arena *arena, Text old_settings, Text new_settings);
