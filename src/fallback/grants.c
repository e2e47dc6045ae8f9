/* A plan's mounts as Landlock rules alone. A rule covers all below it, so a mask is made by granting its neighbours. */
#include "base/fd.h"
#include "base/path.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>

/* What says nothing of other processes. The gate opens a process's own files for it. */
static const char PROC_FILES[] =
    "cpuinfo meminfo stat uptime loadavg version filesystems vmstat sys/vm sys/fs sys/kernel/random "
    "sys/kernel/osrelease sys/kernel/pid_max sys/kernel/ngroups_max sys/net/core sys/crypto";

static bool grant(const Inside *inside, const char *path, const Mount *rights, Error *error)
{
    SCOPED_FD fd =
        open_resolving(AT_FDCWD, path, O_PATH, rights && rights->kind == MOUNT_HOST ? RESOLVE_NO_SYMLINKS : 0);
    if (fd < 0)
        return errno == ENOENT || errno == ELOOP || errno == EACCES || fail_errno(error, "cannot open %s", path);
    return landlock_allow(inside, fd, rights, error);
}

static bool grant_around_masks(const Inside *inside, const char *path, const Mount *rights, Error *error)
{
    bool holds_mask = false;
    FOR_EACH (mask, inside->plan->mounts) {
        if (mask->kind == MOUNT_MASK && equal(mask->target, path))
            return true;
        holds_mask = holds_mask || (mask->kind == MOUNT_MASK && path_within(mask->target, path));
    }
    if (!holds_mask || rights->writable)
        return grant(inside, path, rights, error);
    Mount exact = *rights;
    exact.kind = MOUNT_HOST;
    StringList names = folder_names(inside->arena, path);
    FOR_EACH (name, names)
        if (!grant_around_masks(inside, path_resolve(inside->arena, path, *name), &exact, error))
            return false;
    return grant(inside, path, NULL, error);
}

static bool grant_mount(const Inside *inside, const Mount *mount, Error *error)
{
    Arena *arena = inside->arena;
    const Mount reading = {.kind = MOUNT_HOST, .target = mount->target, .executable = true};
    StringList names = list_split(arena, mount->kind == MOUNT_PROC ? PROC_FILES : "", " ");
    FOR_EACH (name, names)
        if (!grant(inside, path_resolve(arena, "/proc", *name), mount, error))
            return false;
    switch (mount->kind) {
    case MOUNT_SYSTEM:
    case MOUNT_HOST:
        return grant_around_masks(inside, mount->source, mount, error);
    case MOUNT_COPY:
        /* A venv and its like name the original. */
        return grant(inside, plan_real_path(arena, inside->plan, mount->target), mount, error) &&
               grant_around_masks(inside, mount->source, &reading, error);
    case MOUNT_SCRATCH:
        return grant(inside, path_resolve(arena, inside->plan->scratch_folder, mount->source), mount, error);
    case MOUNT_DEVICE:
        return grant(inside, mount->source, mount, error);
    case MOUNT_TERMINALS:
        return grant(inside, "/dev/ptmx", mount, error);
    default:
        return true;
    }
}

bool grant_paths(const Inside *inside, Error *error)
{
    const Mount reading = {.kind = MOUNT_FILE, .target = GIT_SETTINGS};
    FOR_EACH (mount, inside->plan->mounts)
        if (!grant_mount(inside, mount, error))
            return false;
    return grant(inside, "/dev/random", &(Mount){.kind = MOUNT_DEVICE, .target = "/dev/random"}, error) &&
           grant(inside, path_resolve(inside->arena, inside->plan->scratch_folder, SCRATCH_GIT_SETTINGS), &reading,
                 error);
}
