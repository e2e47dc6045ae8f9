#include "jail/image_root.h"

#include "base/fd.h"
#include "base/path.h"
#include "jail/sources.h"
#include "jail/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SYSTEM_LAYER "scratch/" SCRATCH_SYSTEM

static int open_in_layer(const Init *init, const char *path, int flags)
{
    return open_beneath(init->handles[HANDLE_SCRATCH], arena_format(init->arena, SCRATCH_SYSTEM "%s", path), flags);
}

/* The file type at that path in root's layer, or 0 if nothing is there. A removed file shows as a character device. */
static mode_t type_in_layer(const Init *init, const char *path)
{
    struct stat status;
    SCOPED_FD entry = init->plan->is_root ? open_in_layer(init, path, O_PATH | O_NOFOLLOW) : -1;
    return entry >= 0 && fstat(entry, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static bool undo_removal(const Init *init, const char *path)
{
    if (type_in_layer(init, path) != S_IFCHR)
        return true;
    SCOPED_FD folder = open_in_layer(init, path_parent(init->arena, path), O_PATH | O_DIRECTORY);
    return folder >= 0 && unlinkat(folder, path_name(path), 0) == 0;
}

static int make_overlay(Init *init)
{
    const JailPlan *plan = init->plan;
    int scratch = init->handles[HANDLE_SCRATCH];
    if (!plan->is_root)
        return new_file_system(init->arena, "overlay",
                               plan->has_system_layer ? "lowerdir=root:" SYSTEM_LAYER ":image userxattr xino=off"
                                                      : "lowerdir=root:image userxattr xino=off",
                               INERT);
    /* An earlier run may have closed "/", which the front has to enter. */
    if (!ensure_folder(scratch, SCRATCH_SYSTEM, 0755) || fchmodat(scratch, SCRATCH_SYSTEM, 0755, 0) != 0 ||
        !ensure_folder(scratch, SCRATCH_SYSTEM_WORK, 0700))
        return -1;
    FOR_EACH (mount, plan->mounts)
        if (mount->is_per_run && !undo_removal(init, mount->target))
            return -1;
    return new_file_system(init->arena, "overlay",
                           "lowerdir=root:image upperdir=" SYSTEM_LAYER " workdir=scratch/" SCRATCH_SYSTEM_WORK
                           " " WRITABLE_OVERLAY,
                           INERT);
}

/*
 * The overlay refuses to rename a folder that is merged with the skeleton's. So a mount below such a folder stays at
 * the path where masks and the gate look for it. But a folder that an earlier run has removed and made again is opaque,
 * not merged, and the payload could rename it.
 */
static bool is_below_opaque_folder(Init *init, const char *path)
{
    while (init->plan->is_root && !equal(path = path_parent(init->arena, path), "/")) {
        SCOPED_FD folder = open_in_layer(init, path, O_RDONLY | O_DIRECTORY);
        if (folder < 0 ? errno != ENOENT : fgetxattr(folder, "user.overlay.opaque", NULL, 0) >= 0 || errno != ENODATA)
            return true;
    }
    return false;
}

static bool copy_mount(Init *init, int overlay, const char *path, uint64_t attributes, Error *error)
{
    struct mount_attr change = {.attr_set = attributes};
    SCOPED_FD tree = copy_with(init->handles[HANDLE_ROOT], path + 1, 0);
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &change, sizeof change) != 0)
        return fail_errno(error, "cannot mount %s in the jail", path);
    SCOPED_FD place = open_beneath(overlay, path + 1, O_PATH | O_NOFOLLOW);
    return (place >= 0 && !is_below_opaque_folder(init, path) &&
            move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0) ||
           fail(error,
                "cannot mount %s in the jail, as an earlier run as root has replaced that path or a folder above "
                "it; commit the sandbox, and use the new image with another",
                path);
}

/*
 * An overlay does not show the mounts inside its layers, so each is mounted again on top. /dev and jailexec's own
 * folder are mounted whole and read-only, so that the payload cannot change them under --root.
 */
static bool copy_mounts(Init *init, int overlay, Error *error)
{
    StringList copied = list_split(init->arena, "/dev " JAIL_FOLDER, " ");
    FOR_EACH (folder, copied)
        if (!copy_mount(init, overlay, *folder, MOUNT_ATTR_RDONLY, error))
            return false;
    FOR_EACH (mount, init->plan->mounts) {
        bool is_shown = mount->kind == MOUNT_LINK ||
                        (mount->kind == MOUNT_FILE && !(mount->is_per_run && type_in_layer(init, mount->target)));
        if (is_shown || mount->inside_image || path_within_any(mount->target, copied))
            continue;
        if (!copy_mount(init, overlay, mount->target, 0, error))
            return false;
        LIST_ADD(init->arena, &copied, mount->target);
    }
    return true;
}

bool lay_over_image(Init *init, Error *error)
{
    /* Every skeleton starts with this folder. It is empty where the image has a link there, which it must not cover. */
    if (unlinkat(init->handles[HANDLE_ROOT], "etc", AT_REMOVEDIR) != 0 && errno != ENOTEMPTY)
        return fail_errno(error, "cannot prepare /etc in the jail");
    Mount source = image_source(init->plan);
    SCOPED_FD image = take_source(init, &source);
    SCOPED_FD overlay = attach_on_stage(image, "image") ? make_overlay(init) : -1;
    if (!attach_on_stage(overlay, "overlay"))
        return fail(error, "cannot mount the image (%m); keep --state and the policy's scratch-folder on a local file "
                           "system that can hold an overlay, such as ext4, XFS or Btrfs");
    Mount rights = {MOUNT_SYSTEM, "/", .writable = init->plan->is_root, .executable = true};
    if (!copy_mounts(init, overlay, error) || !ruleset_allow(&init->ruleset, overlay, &rights, error))
        return false;
    fd_close(&init->handles[HANDLE_ROOT]);
    init->handles[HANDLE_ROOT] = fd_take(&overlay);
    return true;
}
