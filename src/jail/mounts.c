/*
 * Builds the jail's root. The work happens on a stage, a tmpfs that holds the new root, the scratch space and the
 * overlay's lower folder. Entering the root leaves the stage and the host's mounts behind.
 */
#include "base/fd.h"
#include "base/path.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, SPARE_INODES = 1024, BYTES_PER_INODE = 4096 };

/* `options` are "key=value" or "flag", with spaces between. */
static int new_file_system(Arena *arena, const char *type, const char *options, unsigned attributes)
{
    SCOPED_FD context = fsopen(type, FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    StringList words = list_split(arena, options, " ");
    FOR_EACH (word, words) {
        const char *sign = strchr(*word, '=');
        const char *key = sign ? text_copy(arena, text_between(*word, sign)) : *word;
        if (fsconfig(context, sign ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, sign ? sign + 1 : NULL, 0) != 0)
            return -1;
    }
    return fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0 ? fsmount(context, FSMOUNT_CLOEXEC, attributes)
                                                                      : -1;
}

static bool attach_on_stage(int tree, const char *name)
{
    return tree >= 0 && mkdir(name, 0700) == 0 && move_mount(tree, "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

static int copy_with(int folder, const char *path, uint64_t attributes)
{
    SCOPED_FD source = open_beneath(folder, path, O_PATH | O_NOFOLLOW);
    SCOPED_FD tree =
        source < 0 ? -1 : open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    struct mount_attr change = {.attr_set = attributes};
    return tree >= 0 && mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0
               ? fd_take(&tree)
               : -1;
}

static bool ensure_folder(int parent, const char *name, mode_t mode)
{
    return mkdirat(parent, name, mode) == 0 || errno == EEXIST;
}

static bool create_file(int parent, const char *name, Text content, mode_t mode)
{
    SCOPED_FD file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file >= 0 && write_all(file, content);
}

static int open_folder(const Inside *inside, const char *path, bool may_create)
{
    int root = inside->handles[HANDLE_ROOT];
    int folder = open_beneath(root, path + 1, O_PATH | O_DIRECTORY);
    if (folder >= 0 || errno != ENOENT || !may_create)
        return folder;
    SCOPED_FD parent = open_folder(inside, path_parent(inside->arena, path), true);
    return parent >= 0 && mkdirat(parent, path_name(path), 0755) == 0
               ? open_beneath(root, path + 1, O_PATH | O_DIRECTORY)
               : -1;
}

/* overlayfs refuses a lower layer that lies inside another, as a sandbox does in a home. It does not see that through a
 * second overlay. */
static const char *lower_layers(Inside *inside, const Mount *mount)
{
    if (!inside->plan->has_earlier_changes)
        return "lower";
    if (!path_within(inside->plan->scratch_folder, mount->source))
        return "scratch/" SCRATCH_CHANGES ":lower";
    SCOPED_FD wrapped = mkdir("empty", 0700) == 0 ? new_file_system(inside->arena, "overlay",
                                                                    "lowerdir=lower:empty userxattr xino=off", INERT)
                                                  : -1;
    return attach_on_stage(wrapped, "wrapped") ? "scratch/" SCRATCH_CHANGES ":wrapped" : NULL;
}

static int make_overlay(Inside *inside, const Mount *mount)
{
    SCOPED_FD workspace = take_source(inside, mount);
    int scratch = inside->handles[HANDLE_SCRATCH];
    const char *lower = attach_on_stage(workspace, "lower") ? lower_layers(inside, mount) : NULL;
    if (!lower || !ensure_folder(scratch, SCRATCH_LAYER, mount->mode) ||
        !ensure_folder(scratch, SCRATCH_LAYER_WORK, 0700))
        return -1;
    /* Without "volatile", unmounting syncs the whole file system that the layer is on. With an index or xino, the
     * workspace could not change between runs. */
    return new_file_system(inside->arena, "overlay",
                           arena_format(inside->arena,
                                        "lowerdir=%s upperdir=scratch/" SCRATCH_LAYER
                                        " workdir=scratch/" SCRATCH_LAYER_WORK " userxattr volatile index=off xino=off",
                                        lower),
                           INERT);
}

static int make_mask(const Inside *inside, const char *target)
{
    struct stat status;
    if (fstatat(inside->handles[HANDLE_ROOT], target + 1, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    const char *name = S_ISDIR(status.st_mode) ? "masked-folder" : "masked-file";
    bool exists = (S_ISDIR(status.st_mode) ? mkdir(name, 0) : mknod(name, S_IFREG, 0)) == 0 || errno == EEXIST;
    return exists ? copy_with(AT_FDCWD, name, INERT | MOUNT_ATTR_RDONLY) : -1;
}

static int make_tree(Inside *inside, const Mount *mount)
{
    int scratch = inside->handles[HANDLE_SCRATCH];
    const char *name = NULL;
    switch (mount->kind) {
    case MOUNT_OVERLAY:
        return inside->plan->borrows_overlay ? receive_descriptor(inside) : make_overlay(inside, mount);
    case MOUNT_COPY:
        return copy_with(scratch, SCRATCH_LAYER, INERT);
    case MOUNT_SCRATCH:
        return ensure_folder(scratch, mount->source, mount->mode)
                   ? copy_with(scratch, mount->source, INERT | (mount->executable ? 0 : MOUNT_ATTR_NOEXEC))
                   : -1;
    case MOUNT_PROC:
        return new_file_system(inside->arena, "proc", "hidepid=ptraceable",
                               INERT | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
    case MOUNT_TERMINALS:
        return new_file_system(inside->arena, "devpts", "ptmxmode=0666 mode=0600 max=64",
                               MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    case MOUNT_FILE:
        name = arena_format(inside->arena, "file-%td", mount - inside->plan->mounts.items);
        return create_file(AT_FDCWD, name, mount->content, mount->mode)
                   ? copy_with(AT_FDCWD, name, INERT | MOUNT_ATTR_RDONLY)
                   : -1;
    case MOUNT_MASK:
        return make_mask(inside, mount->target);
    case MOUNT_PIN:
        return copy_with(inside->handles[HANDLE_ROOT], mount->target + 1,
                         INERT | (mount->writable ? 0 : MOUNT_ATTR_RDONLY));
    default:
        return take_source(inside, mount);
    }
}

static bool attach(const Mount *mount, int tree, int parent)
{
    const char *name = path_name(mount->target);
    struct stat status;
    if (fstat(tree, &status) != 0)
        return false;
    if (!mount->inside_host && !(S_ISDIR(status.st_mode) ? ensure_folder(parent, name, 0755)
                                                         : mknodat(parent, name, S_IFREG, 0) == 0 || errno == EEXIST))
        return false;
    return move_mount(tree, "", parent, name, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

static bool fail_mount(const Mount *mount, Error *error)
{
    bool is_optional = mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN;
    if (is_optional && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        return true;
    if (mount->kind == MOUNT_OVERLAY)
        return fail(error,
                    "cannot lay a copy-on-write layer over %s (%m); use --layer copy, or --workspace-mode ro or rw",
                    mount->target);
    if (mount->kind == MOUNT_PROC)
        return fail(error, "cannot mount /proc (%m); in a container, leave the host's /proc unmasked");
    return fail_errno(error, "cannot mount %s in the jail", mount->target);
}

static bool carry_out(Inside *inside, const Mount *mount, int parent, Error *error)
{
    if (parent < 0)
        return fail_mount(mount, error);
    if (mount->kind == MOUNT_LINK)
        return symlinkat(mount->source, parent, path_name(mount->target)) == 0 || fail_mount(mount, error);
    if (mount->kind == MOUNT_FILE && !mount->inside_host) {
        if (!create_file(parent, path_name(mount->target), mount->content, mount->mode))
            return fail_mount(mount, error);
        SCOPED_FD file = open_beneath(parent, path_name(mount->target), O_PATH);
        return landlock_allow(inside, file, mount, error);
    }
    SCOPED_FD tree = make_tree(inside, mount);
    if (tree < 0 || !attach(mount, tree, parent))
        return fail_mount(mount, error);
    return landlock_allow(inside, tree, mount, error);
}

static bool carry_out_all(Inside *inside, Error *error)
{
    SCOPED_FD parent = -1;
    const char *parent_path = "";
    FOR_EACH (mount, inside->plan->mounts) {
        const char *path = path_parent(inside->arena, mount->target);
        if (parent < 0 || !equal(path, parent_path)) {
            fd_close(&parent);
            parent = open_folder(inside, path, !mount->inside_host);
            parent_path = path;
        }
        if (!carry_out(inside, mount, parent, error))
            return false;
    }
    return true;
}

static int make_scratch(Inside *inside)
{
    const JailPlan *plan = inside->plan;
    Mount on_disk = scratch_source(plan);
    if (plan->scratch_folder)
        return take_source(inside, &on_disk);
    return new_file_system(inside->arena, "tmpfs",
                           arena_format(inside->arena, "mode=0700 size=%" PRIu64 " nr_inodes=%" PRIu64,
                                        plan->scratch_bytes, plan->scratch_bytes / BYTES_PER_INODE + SPARE_INODES),
                           INERT);
}

static bool mount_stage(Inside *inside)
{
    SCOPED_FD stage = new_file_system(inside->arena, "tmpfs", "mode=0700", INERT);
    /* It covers a folder that every host has, and that is never a source. */
    if (stage < 0 || move_mount(stage, "", AT_FDCWD, "/proc/sysvipc", MOVE_MOUNT_F_EMPTY_PATH) != 0 ||
        fchdir(stage) != 0)
        return false;
    inside->handles[HANDLE_ROOT] = new_file_system(inside->arena, "tmpfs", "mode=0755", INERT);
    return attach_on_stage(inside->handles[HANDLE_ROOT], "root");
}

bool set_stage(Inside *inside, Error *error)
{
    int *handles = inside->handles;
    if (!mount_stage(inside))
        return fail(error,
                    "cannot mount in a user namespace (%m); allow user namespaces for jailexec in AppArmor or in "
                    "the container's settings");
    handles[HANDLE_PROCESSES] =
        new_file_system(inside->arena, "proc", "", INERT | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
    if (handles[HANDLE_PROCESSES] < 0)
        return fail_mount(&(Mount){.kind = MOUNT_PROC}, error);
    handles[HANDLE_SEGMENTS] = openat(handles[HANDLE_PROCESSES], "sysvipc/shm", O_RDONLY | O_CLOEXEC);
    return (handles[HANDLE_SEGMENTS] >= 0 || fail_errno(error, "cannot open the jail's /proc/sysvipc/shm")) &&
           landlock_allow(inside, handles[HANDLE_ROOT], NULL, error);
}

static bool enter_root(int root)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    /* pivot_root(".", ".") stacks the old root on the new one, from where it is detached. */
    return mount_setattr(root, "", AT_EMPTY_PATH, &read_only, sizeof read_only) == 0 && fchdir(root) == 0 &&
           syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0;
}

static bool mount_planned(Inside *inside, Error *error)
{
    int *scratch = &inside->handles[HANDLE_SCRATCH];
    if (*scratch < 0 && inside->plan->scratch_bytes && !attach_on_stage(*scratch = make_scratch(inside), "scratch"))
        return fail_errno(error, "cannot mount the scratch space");
    return carry_out_all(inside, error);
}

bool build_root(Inside *inside, Error *error)
{
    mode_t callers_mask = umask(0);
    while (inside->plan->is_frame)
        if (!mount_planned(inside, error) || !receive_plan(inside, error))
            return false;
    if (!mount_planned(inside, error))
        return false;
    umask(callers_mask);

    if (!enter_root(inside->handles[HANDLE_ROOT]))
        return fail_errno(error, "cannot enter the jail's root");
    return chdir(inside->plan->start) == 0 || fail_errno(error, "the jail's user cannot enter %s", inside->plan->start);
}
