#include "jail/sources.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>

static bool set_attributes(int tree, struct mount_attr attributes)
{
    return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof attributes) == 0;
}

static bool show_as_owner(const HostIdentity *host, int tree, OwnerMapping *mapping)
{
    struct stat status;
    return fstat(tree, &status) == 0 && map_owner(mapping, host, status.st_uid, status.st_gid) &&
           set_attributes(tree, (struct mount_attr){.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)mapping->fd});
}

static int copy_tree(const Mount *mount)
{
    enum { AS_COPY = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE };
    /*
     * The plan holds resolved paths. So a link in a path that a payload could write was put there since, and is
     * refused.
     */
    bool is_system = mount->kind == MOUNT_SYSTEM || mount->kind == MOUNT_DEVICE;
    SCOPED_FD source = is_system ? -1 : open_resolving(AT_FDCWD, mount->source, O_PATH, RESOLVE_NO_SYMLINKS);
    if (!is_system && source < 0)
        return -1;
    SCOPED_FD tree =
        is_system ? open_tree(AT_FDCWD, mount->source, AS_COPY) : open_tree(source, "", AS_COPY | AT_EMPTY_PATH);
    bool is_writable = mount->kind == MOUNT_HOST && mount->writable;
    /* The copy must be private. Otherwise a later mount of the host would appear inside, without these flags. */
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_NOSUID | (is_writable ? 0 : MOUNT_ATTR_RDONLY) |
                                                (mount->kind == MOUNT_DEVICE ? 0 : MOUNT_ATTR_NODEV),
                                    .propagation = MS_PRIVATE};
    return tree >= 0 && set_attributes(tree, attributes) ? fd_take(&tree) : -1;
}

static bool needs_roots_rights(const HostIdentity *host, const Mount *mount)
{
    return host->is_root && (mount->kind == MOUNT_HOST || mount->kind == MOUNT_OVERLAY);
}

Mount scratch_source(const JailPlan *plan)
{
    return (Mount){.kind = MOUNT_HOST, .source = plan->scratch_folder, .writable = true};
}

Mount image_source(const JailPlan *plan)
{
    return (Mount){.kind = MOUNT_HOST, .source = plan->image.root, .as_owner = true};
}

int take_source(const Init *init, const Mount *mount)
{
    JailOrder order;
    if (!needs_roots_rights(&init->host, mount) && !(mount->kind == MOUNT_OVERLAY && init->plan->borrows_overlay))
        return copy_tree(mount);
    return receive_order(&init->front, init->arena, JAIL_MOUNT, &order, &(Error){0}) ? order.fd : -1;
}

static bool send_source(Arena *arena, const Mount *mount, OwnerMapping *mapping, Jail *jail, Error *error)
{
    if (!mount->source || !needs_roots_rights(&jail->host, mount))
        return true;
    SCOPED_FD tree = copy_tree(mount);
    if (tree < 0)
        return fail_as(error, errno == EPERM || errno == ENOSYS ? ERROR_NO_NAMESPACES : ERROR_OTHER,
                       "cannot show %s in the jail (%m); root needs CAP_SYS_ADMIN for this, an ordinary user does not",
                       mount->source);
    if (mount->as_owner && !show_as_owner(&jail->host, tree, mapping)) {
        if (mount->writable)
            return fail(error,
                        "cannot map the owner of %s for a root caller (%m); run jailexec as that owner, or use a file "
                        "system with id-mapped mounts",
                        mount->source);
        LIST_ADD(
            arena, &jail->warnings,
            arena_format(arena, "%s cannot be id-mapped, so only its world-readable files can be read", mount->source));
    }
    return jail_send(&jail->init, &(JailOrder){JAIL_MOUNT, tree}, error);
}

bool send_sources(Arena *arena, Jail *jail, const Building *building, Error *error)
{
    Mount scratch = scratch_source(building->plan);
    Mount image = image_source(building->plan);
    if (!send_source(arena, &scratch, building->mapping, jail, error))
        return false;
    FOR_EACH (mount, building->mounts)
        if (mount->kind == MOUNT_OVERLAY && building->plan->borrows_overlay
                ? !jail_send(&jail->init, &(JailOrder){JAIL_MOUNT, building->overlay}, error)
                : !send_source(arena, mount, building->mapping, jail, error))
            return false;
    return send_source(arena, &image, building->mapping, jail, error);
}
