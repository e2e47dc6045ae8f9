#include "plan/public_tree.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* A folder that lies deeper, or that would take more mounts, is left out. */
enum { DEPTH_MAX = 32, MOUNTS_PER_FOLDER_MAX = 1000 };

typedef struct {
    Arena *arena;
    StringList secrets;
    MountList *mounts;
} Walker;

static bool is_secret(const Walker *walker, const char *path)
{
    FOR_EACH (pattern, walker->secrets)
        if (glob_matches(*pattern, path))
            return true;
    return false;
}

static bool is_public(mode_t mode)
{
    return mode & S_IROTH && (S_ISREG(mode) || (S_ISDIR(mode) && mode & S_IXOTH));
}

static bool add_content(const Walker *walker, int parent, const char *name, const char *path, unsigned depth);

/* These two return whether nothing was left out. A link is resolved in the jail, so it shows nothing more. */
static bool add_entry(const Walker *walker, int folder, const struct dirent *entry, const char *path, unsigned depth)
{
    struct stat status = {.st_mode = S_IFLNK};
    if (entry->d_type != DT_LNK && fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (S_ISLNK(status.st_mode)) {
        LIST_ADD(walker->arena, walker->mounts, (Mount){.kind = MOUNT_LINK, .target = path});
        return true;
    }
    if (!is_public(status.st_mode) || is_secret(walker, path))
        return false;
    size_t first = walker->mounts->count;
    if (S_ISDIR(status.st_mode) && !add_content(walker, folder, entry->d_name, path, depth + 1)) {
        if (walker->mounts->count - first > MOUNTS_PER_FOLDER_MAX)
            walker->mounts->count = first;
        return false;
    }
    walker->mounts->count = first;
    LIST_ADD(walker->arena, walker->mounts, system_mount(path, path, &status));
    return true;
}

static bool add_content(const Walker *walker, int parent, const char *name, const char *path, unsigned depth)
{
    SCOPED_FD folder = depth < DEPTH_MAX ? openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    SCOPED_FOLDER *listing = folder < 0 ? NULL : folder_list(folder);
    bool is_whole = listing;
    for (const struct dirent *entry; listing && (entry = folder_next(listing));)
        if (!add_entry(walker, folder, entry, arena_format(walker->arena, "%s/%s", path, entry->d_name), depth))
            is_whole = false;
    return is_whole && !errno;
}

void add_public_tree(Arena *arena, const char *folder, StringList secrets, MountList *mounts)
{
    MountList found = {0};
    struct stat status;
    if (equal(folder, "/") || stat(folder, &status) != 0 || !is_public(status.st_mode))
        return;
    /* The folder itself is never mounted, as the jail has files of its own there. */
    (void)add_content(&(Walker){arena, secrets, &found}, AT_FDCWD, folder, folder, 0);
    FOR_EACH (mount, found) {
        /* Most links lie in a folder that is shown whole, so only now are they read. */
        if (mount->kind == MOUNT_LINK)
            mount->source = read_link(arena, AT_FDCWD, mount->target);
        if (mount->source)
            LIST_ADD(arena, mounts, *mount);
    }
}
