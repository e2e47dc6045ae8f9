#include "store/twin.h"

#include "base/fd.h"
#include "store/fingerprint.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

enum { ENTRIES_MAX = 100000, DEPTH_MAX = 64 };

typedef struct {
    uint64_t inode;
    const char *fingerprint;
    struct timespec modified;
    Spot to;
    size_t entries;
} Search;

/* An inode's number is given out again, so the content and its time must agree too. */
static bool link_if_same(const Search *search, int folder, const char *name)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_mtim.tv_sec != search->modified.tv_sec ||
        status.st_mtim.tv_nsec != search->modified.tv_nsec)
        return false;
    const char *found = fingerprint_of(&(Subtree){&arena, folder}, name, name);
    return found && equal(found, search->fingerprint) &&
           linkat(folder, name, search->to.folder, search->to.name, 0) == 0;
}

static int open_on_same_mount(int folder, const char *name)
{
    return open_resolving(folder, name, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

/* `searched` is the inode of a folder in it that has been. */
static bool search_folder(Search *search, int fd, ino_t searched, unsigned depth)
{
    SCOPED_FOLDER *folder = fd < 0 || depth > DEPTH_MAX ? NULL : folder_list(fd);
    for (const struct dirent *entry; folder && search->entries++ < ENTRIES_MAX && (entry = folder_next(folder));) {
        SCOPED_FD inner =
            entry->d_type != DT_REG && entry->d_ino != searched ? open_on_same_mount(fd, entry->d_name) : -1;
        if (inner >= 0 ? search_folder(search, inner, 0, depth + 1)
                       : entry->d_ino == search->inode && link_if_same(search, fd, entry->d_name))
            return true;
    }
    return false;
}

bool link_to_lost_twin(int workspace, uint64_t inode, const char *fingerprint, struct timespec modified, Spot to)
{
    Search search = {inode, fingerprint, modified, to};
    struct stat status;
    SCOPED_FD folder = open_on_same_mount(workspace, ".");
    for (ino_t searched = 0; folder >= 0 && fstat(folder, &status) == 0 && status.st_ino != searched;
         searched = status.st_ino) {
        if (search_folder(&search, folder, searched, 0))
            return true;
        SCOPED_FD below = fd_take(&folder);
        folder = search.entries < ENTRIES_MAX ? open_on_same_mount(below, "..") : -1;
    }
    return false;
}
