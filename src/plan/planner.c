#include "plan/planner.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/layout.h"

#include <fcntl.h>

Mount host_mount(const char *path, bool writable, struct stat *status)
{
    if (stat(path, status) != 0)
        *status = (struct stat){0};
    return (Mount){.kind = MOUNT_HOST,
                   .target = path,
                   .source = path,
                   .device = status->st_dev,
                   .inode = status->st_ino,
                   .writable = writable,
                   .executable = true,
                   .as_owner = true};
}

bool plan_shows(const Planner *planner, const char *path)
{
    return mount_shows_host(mount_around(planner->mounts, path, true));
}

void plan_mount(Planner *planner, Mount added)
{
    FOR_EACH (mount, planner->mounts) {
        if (equal(mount->target, added.target)) {
            *mount = added;
            return;
        }
    }
    LIST_ADD(planner->arena, &planner->mounts, added);
}

void plan_host_link(Planner *planner, const char *path)
{
    const Mount *around = mount_around(planner->mounts, path, true);
    const char *target = read_link(planner->arena, AT_FDCWD, path);
    if (!target || (around && (around->kind != MOUNT_SCRATCH || equal(around->target, path))) ||
        path_within(path, JAIL_FOLDER))
        return;
    FOR_EACH (mount, planner->mounts)
        if (path_within(mount->target, path))
            return;
    plan_mount(planner, (Mount){.kind = MOUNT_LINK, .target = path, .source = target});
}

bool plan_can_replace(const Planner *planner, const char *path)
{
    const Mount *around = mount_around(planner->mounts, path, true);
    return around && (around->kind == MOUNT_HOST || around->kind == MOUNT_COPY) && around->writable &&
           !equal(around->target, path);
}
