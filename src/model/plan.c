#include "model/plan.h"

#include "base/path.h"

Mount system_mount(const char *target, const char *source, const struct stat *status)
{
    return (Mount){.kind = MOUNT_SYSTEM,
                   .target = target,
                   .source = source,
                   .mode = status->st_mode & S_IFMT,
                   .device = status->st_dev,
                   .inode = status->st_ino,
                   .executable = true};
}

bool mount_shows_host(const Mount *mount)
{
    return mount && (mount->kind == MOUNT_SYSTEM || mount->kind == MOUNT_HOST || mount->kind == MOUNT_OVERLAY ||
                     mount->kind == MOUNT_COPY);
}

bool holds_mount(MountList mounts, const char *folder)
{
    FOR_EACH (mount, mounts)
        if (path_within(mount->target, folder))
            return true;
    return false;
}

const Mount *mount_around(MountList mounts, const char *path, bool counts_itself)
{
    const Mount *nearest = NULL;
    FOR_EACH (mount, mounts)
        if (mount->kind != MOUNT_LINK && !(mount->kind == MOUNT_PIN && mount->writable) &&
            path_within(path, mount->target) && (counts_itself || !equal(path, mount->target)) &&
            (!nearest || strlen(mount->target) >= strlen(nearest->target)))
            nearest = mount;
    return nearest;
}

/* NULL for a mount that is where it seems. */
static const char *place_of(Arena *arena, const JailPlan *plan, const Mount *mount)
{
    if (plan->isolation == ISOLATION_NAMESPACES || !mount ||
        (mount->kind != MOUNT_SCRATCH && mount->kind != MOUNT_COPY))
        return NULL;
    return path_resolve(arena, plan->scratch_folder, mount->kind == MOUNT_COPY ? SCRATCH_LAYER : mount->source);
}

const char *plan_real_path(Arena *arena, const JailPlan *plan, const char *path)
{
    const Mount *mount = mount_around(plan->mounts, path, true);
    if (mount && mount->kind == MOUNT_FILE)
        mount = mount_around(plan->mounts, path, false);
    const char *place = place_of(arena, plan, mount);
    return place ? path_resolve(arena, place, path_below(path, mount->target)) : path;
}

const Mount *plan_locate(Arena *arena, const JailPlan *plan, const char **path)
{
    static const Mount system_layer = {MOUNT_SCRATCH, "/", SCRATCH_SYSTEM, .writable = true, .executable = true};
    const Mount *around = mount_around(plan->mounts, *path, true);
    if (plan->is_root && (!around || (around->kind == MOUNT_FILE && !around->inside_host)))
        return &system_layer;
    if (plan->isolation == ISOLATION_NAMESPACES || !path_within(*path, plan->scratch_folder))
        return place_of(arena, plan, around) ? NULL : around;
    FOR_EACH (mount, plan->mounts) {
        const char *place = place_of(arena, plan, mount);
        if (place && path_within(*path, place)) {
            *path = path_resolve(arena, mount->target, path_below(*path, place));
            around = mount_around(plan->mounts, *path, true);
            return around->kind == MOUNT_HOST && around->writable ? mount : around;
        }
    }
    return NULL;
}
