#include "store/subtree.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/user.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool errno_means_absent(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

const char *subpath(Arena *arena, const char *folder, const char *name)
{
    return *folder && !equal(folder, ".") ? arena_format(arena, "%s/%s", folder, name) : arena_string(arena, name);
}

static bool unlock(Subtree *tree, int folder, const char *path)
{
    struct stat status;
    if (fstat(folder, &status) != 0)
        return false;
    errno = EACCES;
    if (status.st_uid != file_user() || chmod(fd_path(folder).path, status.st_mode | S_IRWXU) != 0)
        return false;
    LIST_ADD(tree->arena, &tree->unlocked, (Unlocked){arena_string(tree->arena, path), status.st_ino, status.st_mode});
    return true;
}

int subtree_folder(Subtree *tree, const char *path, int rights)
{
    errno = ENOENT;
    if (tree->root < 0)
        return -1;
    bool is_root = !*path || equal(path, ".");
    SCOPED_FD folder =
        is_root ? fcntl(tree->root, F_DUPFD_CLOEXEC, 0) : open_deep(tree->root, path, O_PATH | O_DIRECTORY);
    if (folder < 0 && errno == EACCES) {
        SCOPED_FD parent = subtree_parent(tree, path, X_OK);
        folder = parent < 0 ? -1 : open_beneath(parent, path_name(path), O_PATH | O_DIRECTORY);
    }
    if (folder < 0 || (faccessat(folder, "", rights | X_OK, AT_EACCESS | AT_EMPTY_PATH) != 0 &&
                       (errno != EACCES || !unlock(tree, folder, is_root ? "" : path))))
        return -1;
    return fd_take(&folder);
}

int subtree_parent(Subtree *tree, const char *path, int rights)
{
    SCOPED_ARENA arena = {0};
    return subtree_folder(tree, path_parent(&arena, path), rights);
}

static Unlocked *find_unlocked(const Subtree *tree, const struct stat *status)
{
    for (size_t index = tree->unlocked.count; S_ISDIR(status->st_mode) && index--;)
        if (tree->unlocked.items[index].inode == status->st_ino)
            return &tree->unlocked.items[index];
    return NULL;
}

bool subtree_status(Subtree *tree, const char *path, struct stat *status)
{
    SCOPED_FD parent = subtree_parent(tree, path, X_OK);
    if (parent < 0 || fstatat(parent, *path ? path_name(path) : ".", status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    const Unlocked *unlocked = find_unlocked(tree, status);
    if (unlocked && equal(unlocked->path, path))
        status->st_mode = unlocked->mode;
    return true;
}

int subtree_open(Subtree *tree, const char *path)
{
    struct stat status;
    SCOPED_FD parent = subtree_parent(tree, path, X_OK);
    SCOPED_FD file = parent < 0 ? -1 : tree_open(parent, path_name(path));
    if (file < 0 || fstat(file, &status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode) ? fd_take(&file) : -1;
}

const char *subtree_link(Subtree *tree, const char *path)
{
    SCOPED_FD parent = subtree_parent(tree, path, X_OK);
    return parent < 0 ? NULL : read_link(tree->arena, parent, path_name(path));
}

bool subtree_list(Subtree *tree, const char *path, StringList *names)
{
    SCOPED_FD fd = subtree_folder(tree, path, R_OK);
    SCOPED_FOLDER *folder = fd < 0 ? NULL : folder_list(fd);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));)
        LIST_ADD(tree->arena, names, arena_string(tree->arena, entry->d_name));
    return folder && !errno;
}

bool subtree_set_mode(Subtree *tree, const char *path, mode_t mode)
{
    struct stat status;
    SCOPED_FD parent = subtree_parent(tree, path, X_OK);
    SCOPED_FD folder = parent < 0 ? -1 : open_beneath(parent, path_name(path), O_PATH | O_DIRECTORY);
    if (folder < 0 || fstat(folder, &status) != 0)
        return false;
    Unlocked *unlocked = find_unlocked(tree, &status);
    if (unlocked)
        unlocked->inode = 0;
    return (status.st_mode & ALLPERMS) == (mode & ALLPERMS) || chmod(fd_path(folder).path, mode & ALLPERMS) == 0;
}

/* Inner folders were unlocked after the outer ones, so backwards each can still be reached. */
bool subtree_relock(Subtree *tree)
{
    bool succeeded = true;
    while (tree->unlocked.count) {
        const Unlocked *unlocked = &tree->unlocked.items[--tree->unlocked.count];
        struct stat status;
        SCOPED_FD folder = *unlocked->path ? open_deep(tree->root, unlocked->path, O_PATH | O_DIRECTORY)
                                           : fcntl(tree->root, F_DUPFD_CLOEXEC, 0);
        if (folder >= 0 && fstat(folder, &status) == 0 && status.st_ino == unlocked->inode)
            succeeded = chmod(fd_path(folder).path, unlocked->mode & ALLPERMS) == 0 && succeeded;
    }
    return succeeded;
}
