#include "jail/plan.h"

#include "base/path.h"

bool mount_shows_host(const Mount *mount)
{
    return mount && (mount->kind == MOUNT_SYSTEM || mount->kind == MOUNT_HOST || mount->kind == MOUNT_OVERLAY ||
                     mount->kind == MOUNT_COPY);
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
