#include "fallback/grants.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>

/* These files show nothing of other processes. A process's own files are opened for it by the gate. */
static const char PROC_FILES[] =
    "cpuinfo meminfo stat uptime loadavg version filesystems vmstat sys/vm sys/fs sys/kernel/random "
    "sys/kernel/osrelease sys/kernel/pid_max sys/kernel/ngroups_max sys/net/core sys/crypto";

typedef struct {
    Arena *arena;
    const Ruleset *ruleset;
    const JailPlan *plan;
} Granter;

static bool grant(const Granter *granter, const char *path, const Mount *rights, Error *error)
{
    SCOPED_FD fd =
        open_resolving(AT_FDCWD, path, O_PATH, rights && rights->kind == MOUNT_HOST ? RESOLVE_NO_SYMLINKS : 0);
    if (fd < 0)
        return errno == ENOENT || errno == ELOOP || errno == EACCES || fail_errno(error, "cannot open %s", path);
    return ruleset_allow(granter->ruleset, fd, rights, error);
}

static bool grant_around_masks(const Granter *granter, const char *path, const Mount *rights, Error *error)
{
    bool holds_mask = false;
    FOR_EACH (mask, granter->plan->mounts) {
        if (mask->kind == MOUNT_MASK && equal(mask->target, path))
            return true;
        holds_mask = holds_mask || (mask->kind == MOUNT_MASK && path_within(mask->target, path));
    }
    if (!holds_mask || rights->writable)
        return grant(granter, path, rights, error);
    Mount exact = *rights;
    exact.kind = MOUNT_HOST;
    StringList names = folder_names(granter->arena, path);
    FOR_EACH (name, names)
        if (!grant_around_masks(granter, path_resolve(granter->arena, path, *name), &exact, error))
            return false;
    return grant(granter, path, NULL, error);
}

static bool grant_mount(const Granter *granter, const Mount *mount, Error *error)
{
    Arena *arena = granter->arena;
    const Mount reading = {.kind = MOUNT_HOST, .target = mount->target, .executable = true};
    StringList names = list_split(arena, mount->kind == MOUNT_PROC ? PROC_FILES : "", " ");
    FOR_EACH (name, names)
        if (!grant(granter, path_resolve(arena, "/proc", *name), mount, error))
            return false;
    switch (mount->kind) {
    case MOUNT_SYSTEM:
    case MOUNT_HOST:
        return grant_around_masks(granter, mount->source, mount, error);
    case MOUNT_COPY:
        /* The original stays readable, as a venv holds absolute paths into it. */
        return grant(granter, plan_real_path(arena, granter->plan, mount->target), mount, error) &&
               grant_around_masks(granter, mount->source, &reading, error);
    case MOUNT_SCRATCH:
        return grant(granter, path_resolve(arena, granter->plan->scratch_folder, mount->source), mount, error);
    case MOUNT_DEVICE:
        return grant(granter, mount->source, mount, error);
    case MOUNT_TERMINALS:
        return grant(granter, "/dev/ptmx", mount, error);
    default:
        return true;
    }
}

bool grant_paths(Arena *arena, const Ruleset *ruleset, const JailPlan *plan, Error *error)
{
    const Granter *granter = &(Granter){arena, ruleset, plan};
    const Mount reading = {.kind = MOUNT_FILE, .target = GIT_SETTINGS};
    FOR_EACH (mount, granter->plan->mounts)
        if (!grant_mount(granter, mount, error))
            return false;
    StringList folders = list_split(arena, SYS_FOLDERS, " ");
    FOR_EACH (folder, folders)
        if (!grant(granter, *folder, &(Mount){.kind = MOUNT_SYSTEM, .target = *folder}, error))
            return false;
    return grant(granter, "/dev/random", &(Mount){.kind = MOUNT_DEVICE, .target = "/dev/random"}, error) &&
           grant(granter, path_resolve(granter->arena, granter->plan->scratch_folder, SCRATCH_GIT_SETTINGS), &reading,
                 error) &&
           grant(granter, path_resolve(arena, plan->scratch_folder, SCRATCH_SETTINGS), &reading, error);
}

bool grant_gates_paths(Arena *arena, const Ruleset *ruleset, const JailPlan *plan, Error *error)
{
    const Granter *granter = &(Granter){arena, ruleset, plan};
    return grant(granter, "/proc", &(Mount){.kind = MOUNT_PROC, .target = "/proc"}, error) &&
           grant(granter, "/dev/pts", &(Mount){.kind = MOUNT_TERMINALS, .target = "/dev/pts"}, error) &&
           grant(granter, plan->scratch_folder,
                 &(Mount){.kind = MOUNT_SCRATCH, .target = plan->scratch_folder, .writable = true}, error);
}
