#include "plan/lending.h"

#include "base/path.h"
#include "plan/layout.h"
#include "session/live/place.h"
#include "store/view.h"

#include <unistd.h>

static bool find_socket(Arena *arena, const Prepared *prepared, const char *given, LentSocket *lent, Error *error)
{
    const char *path =
        starts_with(given, "~/") ? arena_format(arena, "%s%s", prepared->context.home, given + 1) : given;
    const char *here = *path == '/' ? "/" : path_real(arena, ".");
    if (*path == '@')
        return fail(error, "an abstract socket has no path, and cannot be lent");
    if (!here || access(path, W_OK) != 0)
        return fail(error, "%m");
    Resolved found = view_resolve(&HOST_VIEW, arena, here, path);
    if (!found.is_whole || !S_ISSOCK(found.status.st_mode))
        return fail(error, S_ISDIR(found.status.st_mode) ? "it is a folder; name the socket in it"
                                                         : "it is not a Unix socket");
    if (is_session_socket(arena, found.path))
        return fail(error, "it is the socket of a session of jailexec, which would obey the payload as it does you");
    FOR_EACH (link, found.links)
        if (path_within_any(*link, prepared->ever_writable))
            return fail(error, "a payload could have made the link %s, which leads to %s; name the socket itself",
                        *link, found.path);
    *lent = (LentSocket){path_resolve(arena, here, path), found.path, found.status.st_dev, found.status.st_ino,
                         path_within_any(found.path, prepared->ever_writable)};
    return true;
}

bool find_lent_sockets(Arena *arena, Prepared *prepared, Error *error)
{
    FOR_EACH (given, prepared->policy.lent_sockets) {
        LentSocket lent;
        if (!find_socket(arena, prepared, *given, &lent, error))
            return fail(error, "cannot use --lend-socket %s: %s", *given, error->message);
        LIST_ADD(arena, &prepared->lent_sockets, lent);
    }
    return true;
}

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
