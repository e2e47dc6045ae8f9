#include "plan/lending.h"

#include "base/path.h"
#include "plan/layout.h"

/*
 * Whether a placeholder for the socket can be mounted at `path`. A shown folder of the host has the socket already, and
 * a link of the jail's must not be covered. The gate lends the socket even without a placeholder.
 */
static bool has_room(const Planner *planner, const char *path)
{
    const Mount *around = mount_around(planner->mounts, path, true);
    FOR_EACH (mount, planner->mounts)
        if (mount->kind == MOUNT_LINK && path_within(path, mount->target))
            return false;
    return (!around || around->kind == MOUNT_SCRATCH) && !path_within(path, JAIL_FOLDER);
}

void plan_lent_sockets(Planner *planner)
{
    if (planner->request->isolation != ISOLATION_NAMESPACES)
        return;
    FOR_EACH (lent, planner->prepared->lent_sockets) {
        if (has_room(planner, lent->path))
            plan_mount(planner, (Mount){.kind = MOUNT_SOCKET, .target = lent->path});
        /* Some clients have /var/run, the older name of /run, built in. */
        if (path_within(lent->path, "/run"))
            plan_host_link(planner, "/var/run");
    }
    FOR_EACH (lent, planner->prepared->lent_sockets)
        if (!equal(lent->name, lent->path) && has_room(planner, lent->name))
            plan_mount(planner, (Mount){.kind = MOUNT_LINK, .target = lent->name, .source = lent->path});
}
