#include "jail/stage.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * The stage is a tmpfs on which the jail's root is put together. It is mounted over /proc/sysvipc, because every host
 * and every jail has that folder, and no mount is ever copied from it.
 */
bool enter_stage(Arena *arena)
{
    SCOPED_FD stage = new_file_system(arena, "tmpfs", "mode=0700", INERT);
    return stage >= 0 && move_mount(stage, "", AT_FDCWD, "/proc/sysvipc", MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
           fchdir(stage) == 0;
}

int mount_context(Arena *arena, int context, const char *options, unsigned attributes)
{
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

int new_file_system(Arena *arena, const char *type, const char *options, unsigned attributes)
{
    SCOPED_FD context = fsopen(type, FSOPEN_CLOEXEC);
    return mount_context(arena, context, options, attributes);
}

int new_proc(Arena *arena, const char *options)
{
    return new_file_system(arena, "proc", options, INERT | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
}

bool fail_to_mount(bool is_proc_alone, Error *error)
{
    return is_proc_alone ? fail(error, "cannot mount /proc (%m); in a container, leave the host's /proc unmasked")
                         : fail(error, "cannot mount in a user namespace (%m); allow user namespaces for jailexec in "
                                       "AppArmor or in the container's settings");
}

bool attach_on_stage(int tree, const char *name)
{
    return tree >= 0 && mkdir(name, 0700) == 0 && move_mount(tree, "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

int copy_with(int folder, const char *path, uint64_t attributes)
{
    SCOPED_FD source = open_beneath(folder, path, O_PATH | O_NOFOLLOW);
    SCOPED_FD tree =
        source < 0 ? -1 : open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    struct mount_attr change = {.attr_set = attributes};
    return tree >= 0 && mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0
               ? fd_take(&tree)
               : -1;
}

bool ensure_folder(int parent, const char *name, mode_t mode)
{
    return mkdirat(parent, name, mode) == 0 || errno == EEXIST;
}

int open_folder(Arena *arena, int root, const char *path, bool may_create)
{
    int folder = open_beneath(root, path + 1, O_PATH | O_DIRECTORY);
    if (folder >= 0 || errno != ENOENT || !may_create)
        return folder;
    SCOPED_FD parent = open_folder(arena, root, path_parent(arena, path), true);
    return parent >= 0 && mkdirat(parent, path_name(path), 0755) == 0
               ? open_beneath(root, path + 1, O_PATH | O_DIRECTORY)
               : -1;
}

bool ensure_mount_point(int parent, const char *name, mode_t type)
{
    return S_ISDIR(type) ? ensure_folder(parent, name, 0755)
                         : mknodat(parent, name, S_IFREG, 0) == 0 || errno == EEXIST;
}
