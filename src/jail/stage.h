/*
 * The steps of which mounting is made. The work happens on a stage, a tmpfs that is the current folder. It holds the
 * new root, the scratch space and the overlays' lower folders. A failure returns false or -1, and sets errno.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>
#include <sys/mount.h>
#include <sys/types.h>

enum { INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

/*
 * Without "volatile", unmounting syncs the whole file system that the layer is on. With an index or xino, the lower
 * folder could not change between runs.
 */
#define WRITABLE_OVERLAY "userxattr volatile index=off xino=off"

bool enter_stage(Arena *arena);
bool attach_on_stage(int tree, const char *name);

/* These four return a detached mount. `options` are "key=value" or "flag", with spaces between. */
int new_file_system(Arena *arena, const char *type, const char *options, unsigned attributes);
/* `context` is from fsopen, or -1. */
int mount_context(Arena *arena, int context, const char *options, unsigned attributes);
/* For the caller's PID namespace, and read-only. */
int new_proc(Arena *arena, const char *options);
/* With the mounts below it. */
int copy_with(int folder, const char *path, uint64_t attributes);

/* `path` is absolute, starts at `root`, and may pass through no link. */
int open_folder(Arena *arena, int root, const char *path, bool may_create);
bool ensure_folder(int parent, const char *name, mode_t mode);
bool ensure_mount_point(int parent, const char *name, mode_t type);

/* Explains, by errno, why the first mount of a jail has failed. It returns false. */
bool fail_to_mount(bool is_proc_alone, Error *error);
