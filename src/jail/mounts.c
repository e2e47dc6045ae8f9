#include "jail/mounts.h"

#include "base/fd.h"
#include "base/path.h"
#include "jail/image_root.h"
#include "jail/seeds.h"
#include "jail/sources.h"
#include "jail/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXTRA_INODES = 1024, BYTES_PER_INODE = 4096 };

static bool create_file(int parent, const char *name, Text content, mode_t mode)
{
    SCOPED_FD file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file >= 0 && write_all(file, content);
}

/*
 * Replaces the entry, because a sandbox's scratch space still holds the one that an earlier run was given. If it exists
 * again after that, an overlapping run has just created it, which is fine.
 */
static bool replace_entry(int parent, const Mount *mount)
{
    const char *name = path_name(mount->target);
    for (bool is_retry = false;; is_retry = true) {
        if (mount->kind == MOUNT_LINK ? symlinkat(mount->source, parent, name) == 0
                                      : create_file(parent, name, mount->content, mount->mode))
            return true;
        if (errno != EEXIST || is_retry)
            return errno == EEXIST;
        if (unlinkat(parent, name, 0) != 0 && errno != ENOENT)
            return false;
    }
}

/*
 * overlayfs refuses a lower layer that lies inside another. That happens when the workspace is the home, which holds
 * the sandbox. Wrapping the workspace in a second overlay hides the nesting.
 */
static const char *lower_layers(Init *init, const Mount *mount)
{
    if (!init->plan->has_earlier_changes)
        return "lower";
    if (!path_within(init->plan->scratch_folder, mount->source))
        return "scratch/" SCRATCH_CHANGES ":lower";
    SCOPED_FD wrapped = mkdir("empty", 0700) == 0
                            ? new_file_system(init->arena, "overlay", "lowerdir=lower:empty userxattr xino=off", INERT)
                            : -1;
    return attach_on_stage(wrapped, "wrapped") ? "scratch/" SCRATCH_CHANGES ":wrapped" : NULL;
}

static int make_overlay(Init *init, const Mount *mount)
{
    SCOPED_FD workspace = take_source(init, mount);
    int scratch = init->handles[HANDLE_SCRATCH];
    const char *lower = attach_on_stage(workspace, "lower") ? lower_layers(init, mount) : NULL;
    if (!lower || !ensure_folder(scratch, SCRATCH_LAYER, mount->mode) ||
        !ensure_folder(scratch, SCRATCH_LAYER_WORK, 0700))
        return -1;
    const char *options = arena_format(init->arena,
                                       "lowerdir=%s upperdir=scratch/" SCRATCH_LAYER
                                       " workdir=scratch/" SCRATCH_LAYER_WORK " " WRITABLE_OVERLAY,
                                       lower);
    SCOPED_FD context = fsopen("overlay", FSOPEN_CLOEXEC);
    int overlay = mount_context(init->arena, context, options, INERT);
    if (init->plan->is_session)
        init->handles[HANDLE_OVERLAY] = fd_take(&context);
    return overlay;
}

static int make_mask(const Init *init, const char *target)
{
    struct stat status;
    if (fstatat(init->handles[HANDLE_ROOT], target + 1, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    const char *name = S_ISDIR(status.st_mode) ? "masked-folder" : "masked-file";
    /*
     * Under --root, mode 0 does not stop the payload, but a device on a nodev mount does. The mask is then the device
     * 0:0, the only device that an unprivileged process may create.
     */
    mode_t type = geteuid() == 0 ? S_IFCHR : S_IFREG;
    bool exists = (S_ISDIR(status.st_mode) ? mkdir(name, 0) : mknod(name, type, 0)) == 0 || errno == EEXIST;
    return exists ? copy_with(AT_FDCWD, name, INERT | MOUNT_ATTR_RDONLY) : -1;
}

static int make_tree(Init *init, const Mount *mount)
{
    int scratch = init->handles[HANDLE_SCRATCH];
    const char *name = NULL;
    switch (mount->kind) {
    case MOUNT_OVERLAY:
        return init->plan->borrows_overlay ? take_source(init, mount) : make_overlay(init, mount);
    case MOUNT_COPY:
        return copy_with(scratch, SCRATCH_LAYER, INERT);
    case MOUNT_SCRATCH:
        return ensure_folder(scratch, mount->source, mount->mode)
                   ? copy_with(scratch, mount->source, INERT | (mount->executable ? 0 : MOUNT_ATTR_NOEXEC))
                   : -1;
    case MOUNT_PROC:
        return new_proc(init->arena, "hidepid=ptraceable");
    case MOUNT_TERMINALS:
        return new_file_system(init->arena, "devpts", "ptmxmode=0666 mode=0600 max=64",
                               MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    case MOUNT_FILE:
        name = arena_format(init->arena, "file-%td", mount - init->plan->mounts.items);
        return create_file(AT_FDCWD, name, mount->content, mount->mode)
                   ? copy_with(AT_FDCWD, name, INERT | MOUNT_ATTR_RDONLY)
                   : -1;
    case MOUNT_MASK:
        return make_mask(init, mount->target);
    case MOUNT_SOCKET:
        return mknod("socket", S_IFSOCK | 0600, 0) == 0 || errno == EEXIST
                   ? copy_with(AT_FDCWD, "socket", INERT | MOUNT_ATTR_RDONLY)
                   : -1;
    case MOUNT_PIN:
        return copy_with(init->handles[HANDLE_ROOT], mount->target + 1,
                         INERT | (mount->writable ? 0 : MOUNT_ATTR_RDONLY));
    default:
        return take_source(init, mount);
    }
}

/*
 * /etc has many small mounts. Mounting them by path takes half as long as through descriptors, and one Landlock rule
 * serves them all. The caller has checked that no symbolic link leads to the mount point.
 */
static bool bind_setting(const Init *init, const Mount *setting, int parent)
{
    const char *name = path_name(setting->target);
    const char *place = arena_format(init->arena, "root%s", setting->target);
    struct mount_attr inert = {.attr_set = INERT | MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE};
    if (!ensure_mount_point(parent, name, setting->mode))
        return false;
    if (mount(setting->source, place, NULL, MS_BIND | MS_REC, NULL) == 0)
        return mount_setattr(parent, name, AT_RECURSIVE | AT_SYMLINK_NOFOLLOW, &inert, sizeof inert) == 0;
    /* The host may have removed it since it was planned. */
    return errno == ENOENT && unlinkat(parent, name, S_ISDIR(setting->mode) ? AT_REMOVEDIR : 0) == 0;
}

static bool attach(const Mount *mount, int tree, int parent)
{
    const char *name = path_name(mount->target);
    struct stat status;
    if (fstat(tree, &status) != 0)
        return false;
    if (!mount->inside_host && !ensure_mount_point(parent, name, status.st_mode))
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
    return fail_errno(error, "cannot mount %s in the jail", mount->target);
}

static bool carry_out(Init *init, const Mount *mount, int parent, Error *error)
{
    if (parent < 0)
        return fail_mount(mount, error);
    if (mount->kind == MOUNT_LINK)
        return replace_entry(parent, mount) || fail_mount(mount, error);
    bool is_setting = !mount->inside_host && starts_with(mount->target, "/etc/");
    if (is_setting && mount->kind == MOUNT_SYSTEM)
        return bind_setting(init, mount, parent) || fail_mount(mount, error);
    if (mount->kind == MOUNT_FILE && !mount->inside_host) {
        if (!replace_entry(parent, mount))
            return fail_mount(mount, error);
        if (is_setting)
            return true;
        SCOPED_FD file = open_beneath(parent, path_name(mount->target), O_PATH);
        return ruleset_allow(&init->ruleset, file, mount, error);
    }
    SCOPED_FD tree = make_tree(init, mount);
    if (tree < 0 || !attach(mount, tree, parent))
        return fail_mount(mount, error);
    return ruleset_allow(&init->ruleset, tree, mount, error);
}

static bool carry_out_all(Init *init, bool inside_image, Error *error)
{
    SCOPED_FD parent = -1;
    const char *parent_path = "";
    FOR_EACH (mount, init->plan->mounts) {
        if (mount->inside_image != inside_image)
            continue;
        const char *path = path_parent(init->arena, mount->target);
        if (parent < 0 || !equal(path, parent_path)) {
            fd_close(&parent);
            parent = open_folder(init->arena, init->handles[HANDLE_ROOT], path, !mount->inside_host);
            parent_path = path;
        }
        if (!carry_out(init, mount, parent, error))
            return false;
    }
    return true;
}

static int make_scratch(Init *init)
{
    const JailPlan *plan = init->plan;
    Mount on_disk = scratch_source(plan);
    if (plan->scratch_folder)
        return take_source(init, &on_disk);
    return new_file_system(init->arena, "tmpfs",
                           arena_format(init->arena, "mode=0700 size=%" PRIu64 " nr_inodes=%" PRIu64,
                                        plan->scratch_bytes, plan->scratch_bytes / BYTES_PER_INODE + EXTRA_INODES),
                           INERT);
}

static bool mount_stage(Init *init)
{
    if (!enter_stage(init->arena))
        return false;
    init->handles[HANDLE_ROOT] = new_file_system(init->arena, "tmpfs", "mode=0755", INERT);
    return attach_on_stage(init->handles[HANDLE_ROOT], "root");
}

bool set_stage(Init *init, Error *error)
{
    if (!mount_stage(init))
        return fail_to_mount(false, error);
    SCOPED_FD settings = open_folder(init->arena, init->handles[HANDLE_ROOT], "/etc", true);
    return ruleset_allow(&init->ruleset, init->handles[HANDLE_ROOT], NULL, error) &&
           ruleset_allow(&init->ruleset, settings, &(Mount){MOUNT_SYSTEM, "/etc", .executable = true}, error);
}

static bool enter_root(int root, bool is_writable)
{
    struct mount_attr read_only = {.attr_set = is_writable ? 0 : MOUNT_ATTR_RDONLY};
    /* pivot_root(".", ".") stacks the old root on the new one, from where it is detached. */
    return mount_setattr(root, "", AT_EMPTY_PATH, &read_only, sizeof read_only) == 0 && fchdir(root) == 0 &&
           syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0;
}

static bool mount_planned(Init *init, Error *error)
{
    int *scratch = &init->handles[HANDLE_SCRATCH];
    if (*scratch < 0 && init->plan->scratch_bytes && !attach_on_stage(*scratch = make_scratch(init), "scratch"))
        return fail_errno(error, "cannot mount the scratch space");
    return carry_out_all(init, false, error) &&
           (!init->plan->image.root || (lay_over_image(init, error) && carry_out_all(init, true, error)));
}

bool build_root(Init *init, Error *error)
{
    mode_t callers_mask = umask(0);
    while (init->plan->is_frame)
        if (!mount_planned(init, error) || !init_receive_plan(init, error))
            return false;
    if (!mount_planned(init, error) || !sow_home(init->arena, init->handles[HANDLE_SCRATCH], init->plan->seeds, error))
        return false;
    umask(callers_mask);
    if ((init->plan->lends_overlay || init->plan->is_session) &&
        (init->handles[HANDLE_MOUNTS] = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot open the jail's mount namespace");

    if (!enter_root(init->handles[HANDLE_ROOT], init->plan->is_root))
        return fail_errno(error, "cannot enter the jail's root");
    return chdir(init->plan->start) == 0 ||
           fail_as(error, ERROR_NO_FOLDER, "the jail's user cannot enter %s: %m", init->plan->start);
}

/*
 * Landlock's rule is tied to the file's inode, so the file is rewritten in place. The jail's mount is read-only, so the
 * write goes through a private, writable copy of that mount.
 */
static bool rewrite_file(int parent, const Mount *mount)
{
    struct mount_attr writable = {.attr_clr = MOUNT_ATTR_RDONLY};
    SCOPED_FD tree = open_tree(parent, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    SCOPED_FD file = tree >= 0 && mount_setattr(tree, "", AT_EMPTY_PATH, &writable, sizeof writable) == 0
                         ? open_beneath(tree, path_name(mount->target), O_WRONLY)
                         : -1;
    return file >= 0 && write_all(file, mount->content) && ftruncate(file, (off_t)mount->content.length) == 0;
}

static bool add_mount(Init *init, Mount mount, Error *error)
{
    SCOPED_FD parent =
        open_folder(init->arena, init->handles[HANDLE_ROOT], path_parent(init->arena, mount.target), false);
    if (mount.kind == MOUNT_FILE)
        return rewrite_file(parent, &mount) || fail_mount(&mount, error);
    mount.inside_host = true;
    return carry_out(init, &mount, parent, error);
}

bool add_to_root(Arena *arena, int root, MountList mounts, Error *error)
{
    Init init = {arena, .plan = &(JailPlan){0}, .handles[HANDLE_ROOT] = root};
    bool is_added = true;
    if (!enter_stage(arena))
        return fail_errno(error, "cannot mount in the jail");
    FOR_EACH (mount, mounts)
        is_added = is_added && add_mount(&init, *mount, error);
    return (umount2(".", MNT_DETACH) == 0 || fail_errno(error, "cannot unmount in the jail")) && is_added;
}
