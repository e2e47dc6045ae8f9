#include "jail/image_root.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "jail/sources.h"
#include "jail/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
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

/* Root's edit copies such a file into its layer, with the caller's settings in it. A commit then warns of that. */
static bool note_own_files(const Init *init)
{
    Text known;
    StringList paths = {0};
    Builder added = {.arena = init->arena};
    SCOPED_FD list = openat(init->handles[HANDLE_SCRATCH], SCRATCH_SYSTEM_FILES,
                            O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (list < 0 || !read_all(init->arena, list, MIB, &known))
        return false;
    for (const char *path = known.start; path < text_end(known); path += strlen(path) + 1)
        LIST_ADD(init->arena, &paths, path);
    FOR_EACH (mount, init->plan->mounts)
        if (mount->kind == MOUNT_FILE && !mount->inside_host && !mount->is_per_run &&
            !path_within(mount->target, JAIL_FOLDER) && !list_contains(paths, mount->target) &&
            !type_in_layer(init, mount->target))
            builder_add(&added, (Text){mount->target, strlen(mount->target) + 1});
    return write_all(list, builder_text(&added));
}

/* A folder that the image lacks, and one that is a mount or lies in a mount, stay as they are. */
static bool take_images_mode(const Init *init, int image, const char *path)
{
    struct stat status;
    SCOPED_FD theirs = open_beneath(image, path + 1, O_PATH | O_DIRECTORY);
    SCOPED_FD ours = theirs < 0 ? -1
                                : open_resolving(init->handles[HANDLE_ROOT], path + 1, O_RDONLY | O_DIRECTORY,
                                                 RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
    return ours < 0 || (fstat(theirs, &status) == 0 && fchmod(ours, (status.st_mode & 01777) | S_IRWXU) == 0);
}

/* The skeleton's folders cover the image's, so it is their modes that root's layer copies, and a commit keeps. */
static bool take_images_modes(const Init *init, int image)
{
    StringList done = list_split(init->arena, "/ /dev /proc " JAIL_FOLDER, " ");
    FOR_EACH (mount, init->plan->mounts) {
        for (const char *path = path_parent(init->arena, mount->target); !list_contains(done, path);
             path = path_parent(init->arena, path)) {
            LIST_ADD(init->arena, &done, path);
            if (!take_images_mode(init, image, path))
                return false;
        }
    }
    return true;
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
    if (init->plan->is_root && image >= 0 &&
        (!take_images_modes(init, image) || (init->plan->scratch_folder && !note_own_files(init))))
        return fail_errno(error, "cannot prepare root's layer");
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
