#include "base/tree.h"

#include "base/fd.h"
#include "base/user.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { REMOVAL_DEPTH = 32, LISTABLE = S_IRUSR | S_IXUSR };

typedef struct {
    TreeVisitor *visit;
    void *context;
    Builder path;
} Walk;

static bool has_vanished(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ESTALE;
}

static bool walk_folder(Walk *walk, int fd, DIR *folder, unsigned depth);

/* A payload could hide files behind mode 000. Their owner may lift that for a moment. */
static bool walk_closed_folder(Walk *walk, int fd, unsigned depth)
{
    struct stat before;
    struct stat after;
    if (fstat(fd, &before) != 0)
        return has_vanished();
    bool is_lifted = (before.st_mode & LISTABLE) != LISTABLE && before.st_uid == file_user() &&
                     chmod(fd_path(fd).path, before.st_mode | LISTABLE) == 0;
    SCOPED_FOLDER *folder = folder_list(fd);
    bool is_walked = folder ? walk_folder(walk, fd, folder, depth) : has_vanished();
    /* A mode that the payload has set meanwhile stays. */
    if (!is_lifted || (fstat(fd, &after) == 0 && after.st_mode != (before.st_mode | LISTABLE)))
        return is_walked;
    return chmod(fd_path(fd).path, before.st_mode) == 0 && is_walked;
}

static bool enter(Walk *walk, int parent, const char *name, unsigned depth)
{
    if (depth > TREE_DEPTH_MAX) {
        errno = ELOOP;
        return false;
    }
    SCOPED_FD fd = depth ? open_beneath(parent, name, O_PATH | O_DIRECTORY) : fcntl(parent, F_DUPFD_CLOEXEC, 0);
    SCOPED_FOLDER *folder = fd < 0 ? NULL : folder_list(fd);
    if (folder)
        return walk_folder(walk, fd, folder, depth);
    return fd >= 0 && errno == EACCES ? walk_closed_folder(walk, fd, depth) : has_vanished();
}

static bool walk_entry(Walk *walk, int folder, const char *name, unsigned depth)
{
    builder_add_string(&walk->path, depth ? "/" : "");
    builder_add_string(&walk->path, name);
    TreeEntry entry = {.folder = folder, .name = name, .path = builder_string(&walk->path)};
    if (fstatat(folder, name, &entry.status, AT_SYMLINK_NOFOLLOW) != 0)
        return has_vanished();
    TreeStep step = walk->visit(&entry, walk->context);
    if (step == TREE_STOP) {
        errno = ECANCELED;
        return false;
    }
    return step == TREE_SKIP || !S_ISDIR(entry.status.st_mode) || enter(walk, folder, name, depth + 1);
}

static bool walk_folder(Walk *walk, int fd, DIR *folder, unsigned depth)
{
    size_t length = walk->path.length;
    for (const struct dirent *entry; (entry = folder_next(folder));) {
        walk->path.length = length;
        if (!walk_entry(walk, fd, entry->d_name, depth))
            return false;
    }
    return !errno || has_vanished();
}

bool tree_walk(int root, TreeVisitor *visit, void *context)
{
    SCOPED_ARENA arena = {0};
    Walk walk = {visit, context, {.arena = &arena}};
    return enter(&walk, root, ".", 0);
}

int tree_open(int folder, const char *name)
{
    int readable = open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (readable >= 0 || errno != EACCES)
        return readable;
    struct stat status;
    SCOPED_FD fd = open_beneath(folder, name, O_PATH);
    if (fd < 0 || fstat(fd, &status) != 0 || chmod(fd_path(fd).path, status.st_mode | S_IRUSR) != 0)
        return -1;
    SCOPED_FD lifted = open(fd_path(fd).path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return chmod(fd_path(fd).path, status.st_mode) == 0 ? fd_take(&lifted) : -1;
}

typedef struct {
    int top;
    unsigned hoisted;
} Removal;

/* Moves a deep folder up to the top, for a later pass, so that depth costs neither stack nor descriptors. */
static bool hoist(Removal *removal, int parent, const char *name)
{
    for (;;) {
        char new_name[32];
        (void)snprintf(new_name, sizeof new_name, "deep-%u", removal->hoisted++);
        if (renameat(parent, name, removal->top, new_name) == 0)
            return true;
        if (errno != EEXIST && errno != ENOTEMPTY && errno != ENOTDIR)
            return false;
    }
}

static bool remove_entry(Removal *removal, int parent, const char *name, unsigned depth);

static bool remove_content(Removal *removal, int fd, unsigned depth)
{
    SCOPED_FOLDER *folder = folder_list(fd);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = folder_next(folder));)
        if (!remove_entry(removal, fd, entry->d_name, depth + 1))
            return false;
    return !errno;
}

static bool remove_entry(Removal *removal, int parent, const char *name, unsigned depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    struct stat status;
    SCOPED_FD fd = open_beneath(parent, name, O_PATH | O_DIRECTORY);
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    if ((status.st_mode & S_IRWXU) != S_IRWXU && chmod(fd_path(fd).path, S_IRWXU) != 0)
        return false;
    if (depth == REMOVAL_DEPTH)
        return hoist(removal, parent, name);
    if (depth == 0)
        removal->top = fd;
    while (unlinkat(parent, name, AT_REMOVEDIR) != 0)
        if ((errno != ENOTEMPTY && errno != EEXIST) || !remove_content(removal, fd, depth))
            return false;
    return true;
}

bool tree_remove(int folder, const char *name)
{
    Removal removal = {.top = -1};
    return remove_entry(&removal, folder, name, 0);
}

bool tree_empty(int folder)
{
    SCOPED_FOLDER *listing = folder_list(folder);
    for (const struct dirent *entry; listing && (entry = folder_next(listing));)
        if (!tree_remove(folder, entry->d_name))
            return false;
    return listing && !errno;
}
