/*
 * Builds the jail's root. The work happens on a stage, a tmpfs that holds the new root, the scratch space and the
 * overlay's lower folder. Entering the root leaves the stage and the host's mounts behind.
 */
#pragma once

#include "jail/init.h"

/* Needs no plan. */
bool set_stage(Init *init, Error *error);
/* Carries out the plan, and after a frame those that follow it, and enters the root. */
bool build_root(Init *init, Error *error);
/* For a process in the namespaces of a jail that is built; see remount.h. */
bool add_to_root(Arena *arena, int root, MountList mounts, Error *error);

/* A detached mount, or -1. `options` are "key=value" or "flag", with spaces between. */
int new_file_system(Arena *arena, const char *type, const char *options, unsigned attributes);
/* The same for the caller's PID namespace, read-only. */
int new_proc(Arena *arena, const char *options);
/* Explains, by errno, why the first mount of a jail has failed. It returns false. */
bool fail_to_mount(bool is_proc_alone, Error *error);
