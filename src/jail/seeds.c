#include "jail/seeds.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Like the list, it lies beside the home, out of the payload's reach. */
#define NEW_SEED "seed"

/* A seed has this time, 1 January 2000, until the payload writes to it. */
enum { SEED_TIME = 946684800 };

static const char *in_home(Arena *arena, const char *path)
{
    return arena_format(arena, SCRATCH_HOME "/%s", path);
}

static int open_parent(Arena *arena, int scratch, const char *path, bool may_create)
{
    const char *name = strrchr(path, '/');
    if (!name)
        return open_beneath(scratch, ".", O_PATH | O_DIRECTORY);
    const char *folder = text_copy(arena, text_between(path, name));
    int opened = open_beneath(scratch, folder, O_PATH | O_DIRECTORY);
    if (opened >= 0 || errno != ENOENT || !may_create)
        return opened;
    SCOPED_FD above = open_parent(arena, scratch, folder, true);
    return above >= 0 && mkdirat(above, path_name(folder), 0755) == 0
               ? open_beneath(scratch, folder, O_PATH | O_DIRECTORY)
               : -1;
}

static bool is_seed(int parent, const char *name)
{
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(status.st_mode) &&
           status.st_mtim.tv_sec == SEED_TIME;
}

/* With the folders that it leaves empty. A failure leaves only what the payload has made its own. */
static void remove_seed(Arena *arena, int scratch, const char *path)
{
    for (int flags = 0; strchr(path, '/'); flags = AT_REMOVEDIR) {
        SCOPED_FD parent = open_parent(arena, scratch, path, false);
        if (parent < 0 || (!flags && !is_seed(parent, path_name(path))) ||
            unlinkat(parent, path_name(path), flags) != 0)
            return;
        path = text_copy(arena, text_between(path, strrchr(path, '/')));
    }
}

static bool make_seed(int scratch, const Seed *seed)
{
    if (unlinkat(scratch, NEW_SEED, 0) != 0 && errno != ENOENT)
        return false;
    SCOPED_FD file = seed->link ? -1 : openat(scratch, NEW_SEED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return (seed->link ? symlinkat(seed->link, scratch, NEW_SEED) == 0 : file >= 0 && write_all(file, seed->content)) &&
           utimensat(scratch, NEW_SEED, (struct timespec[]){{SEED_TIME}, {SEED_TIME}}, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_in_the_way(int cause)
{
    return cause == EEXIST || cause == ENOTDIR || cause == ELOOP || cause == EACCES || cause == EISDIR;
}

/* It is renamed into place, as another run in the sandbox may be reading the old one. */
static bool sow(Arena *arena, int scratch, const Seed *seed)
{
    const char *path = in_home(arena, seed->path);
    const char *name = path_name(path);
    struct stat status;
    SCOPED_FD parent = open_parent(arena, scratch, path, true);
    if (parent < 0)
        return is_in_the_way(errno);
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !is_seed(parent, name) &&
        unlinkat(parent, name, AT_REMOVEDIR) != 0)
        return true;
    return make_seed(scratch, seed) && (renameat(scratch, NEW_SEED, parent, name) == 0 || is_in_the_way(errno));
}

static bool sow_all(Arena *arena, int scratch, int list, Seeds seeds)
{
    Text earlier;
    Builder paths = {.arena = arena};
    StringList wanted = {0};
    if (TEMP_FAILURE_RETRY(flock(list, LOCK_EX)) != 0 || !read_all(arena, list, 16 * MIB, &earlier))
        return false;
    FOR_EACH (seed, seeds) {
        LIST_ADD(arena, &wanted, seed->path);
        builder_add(&paths, (Text){seed->path, strlen(seed->path) + 1});
    }
    for (const char *path = earlier.start; path < text_end(earlier); path += strlen(path) + 1)
        if (!list_contains(wanted, path))
            remove_seed(arena, scratch, in_home(arena, path));
    if (ftruncate(list, 0) != 0 || lseek(list, 0, SEEK_SET) != 0 || !write_all(list, builder_text(&paths)))
        return false;
    FOR_EACH (seed, seeds)
        if (!sow(arena, scratch, seed))
            return false;
    return true;
}

bool sow_home(Arena *arena, int scratch, Seeds seeds, Error *error)
{
    SCOPED_FD list =
        openat(scratch, SCRATCH_SEEDS, O_RDWR | O_NOFOLLOW | O_CLOEXEC | (seeds.count ? O_CREAT : 0), 0600);
    return (list < 0 ? !seeds.count && errno == ENOENT : sow_all(arena, scratch, list, seeds)) ||
           fail_errno(error, "cannot put your settings and links into the jail's home");
}

bool has_seed_link(Arena *arena, int scratch, const Seed *seed)
{
    const char *path = in_home(arena, seed->path);
    SCOPED_FD parent = open_parent(arena, scratch, path, false);
    const char *target = parent < 0 ? NULL : read_link(arena, parent, path_name(path));
    return target && equal(target, seed->link);
}
