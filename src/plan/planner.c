#include "plan/planner.h"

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

bool plan_can_replace(const Planner *planner, const char *path)
{
    const Mount *around = mount_around(planner->mounts, path, true);
    return around && (around->kind == MOUNT_HOST || around->kind == MOUNT_COPY) && around->writable &&
           !equal(around->target, path);
}
