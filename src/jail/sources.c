/* Takes detached copies of the host's mounts, with the flags that they will have in the jail. */
#include "base/fd.h"
#include "jail/inside.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>

typedef struct {
    int fd;
    uid_t uid;
    gid_t gid;
} OwnerMapping;

static void close_mapping(OwnerMapping *mapping)
{
    fd_close(&mapping->fd);
}

static bool set_attributes(int tree, struct mount_attr attributes)
{
    return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof attributes) == 0;
}

static bool show_as_owner(const Inside *inside, int tree, OwnerMapping *mapping)
{
    struct stat status;
    if (fstat(tree, &status) != 0)
        return false;
    if (mapping->fd < 0 || mapping->uid != status.st_uid || mapping->gid != status.st_gid) {
        close_mapping(mapping);
        *mapping = (OwnerMapping){open_owner_mapping(inside->arena, &inside->plan->host, status.st_uid, status.st_gid),
                                  status.st_uid, status.st_gid};
    }
    return mapping->fd >= 0 &&
           set_attributes(tree, (struct mount_attr){.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)mapping->fd});
}

static int copy_tree(const Mount *mount)
{
    /* The plan holds real paths. A link in one now was planted since. */
    SCOPED_FD source = open_resolving(AT_FDCWD, mount->source, O_PATH, RESOLVE_NO_SYMLINKS);
    SCOPED_FD tree =
        source < 0 ? -1 : open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    bool is_writable = mount->kind == MOUNT_HOST && mount->writable;
    /* Private, or what the host mounts later would appear inside without these flags. */
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_NOSUID | (is_writable ? 0 : MOUNT_ATTR_RDONLY) |
                                                (mount->kind == MOUNT_DEVICE ? 0 : MOUNT_ATTR_NODEV),
                                    .propagation = MS_PRIVATE};
    return tree >= 0 && set_attributes(tree, attributes) ? fd_take(&tree) : -1;
}

static bool open_source(Inside *inside, const Mount *mount, int *tree, Error *error)
{
    *tree = copy_tree(mount);
    return *tree >= 0 ||
           fail(error, "cannot show %s in the jail (%m); %s", mount->source,
                inside->plan->host.is_root ? "root needs CAP_SYS_ADMIN for this, an ordinary user does not"
                                           : "check the path, and that AppArmor allows user namespaces");
}

bool open_sources(Inside *inside, StringList *warnings, Error *error)
{
    const JailPlan *plan = inside->plan;
    __attribute__((cleanup(close_mapping))) OwnerMapping mapping = {.fd = -1};
    FOR_EACH (mount, plan->mounts) {
        int *tree = &inside->sources[mount - plan->mounts.items];
        if (mount->kind != MOUNT_HOST && mount->kind != MOUNT_OVERLAY && mount->kind != MOUNT_DEVICE)
            continue;
        if (!open_source(inside, mount, tree, error))
            return false;
        if (!plan->host.is_root || !mount->as_owner || show_as_owner(inside, *tree, &mapping))
            continue;
        if (mount->writable)
            return fail(error,
                        "cannot map the owner of %s for a root caller (%m); run jailexec as that owner, or use a "
                        "file system with id-mapped mounts",
                        mount->source);
        LIST_ADD(inside->arena, warnings,
                 arena_format(inside->arena, "%s cannot be id-mapped, so only its world-readable files can be read",
                              mount->source));
    }
    Mount scratch = {.kind = MOUNT_HOST, .source = plan->scratch_folder, .writable = true};
    return !plan->scratch_folder || open_source(inside, &scratch, &inside->sources[plan->mounts.count], error);
}
