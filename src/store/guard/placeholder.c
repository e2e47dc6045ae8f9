#include "store/guard/placeholder.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/user.h"
#include "store/view.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

enum { ATTEMPTS = 256 };

static bool is_ours(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && (status->st_mode & (S_ISVTX | S_IWOTH)) == S_ISVTX;
}

static bool make_folder(Arena *arena, const char *path)
{
    struct stat above;
    SCOPED_FD parent = open_deep(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY);
    if (parent < 0 || fstat(parent, &above) != 0)
        return false;
    if (mkdirat(parent, path_name(path), S_ISVTX | 0755) != 0)
        return errno == EEXIST;
    return file_user() != 0 || fchownat(parent, path_name(path), above.st_uid, above.st_gid, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Where the folder above is another user's or on a read-only file system, the payload cannot make the path either. */
static bool is_out_of_reach(Arena *arena, const char *path)
{
    struct stat above;
    return errno == EROFS || (errno == EACCES && view_status(&HOST_VIEW, path_parent(arena, path), &above) &&
                              above.st_uid != file_user());
}

bool placeholder_hold(Arena *arena, const char *root, const char *path, Placeholder *placeholder, Error *error)
{
    *placeholder = (Placeholder){.lock = -1};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        Resolved found = view_resolve(&HOST_VIEW, arena, "/", path);
        if (!path_within(path_parent(arena, found.path), root) || (found.status.st_mode && !is_ours(&found.status)))
            return true;
        if (!found.status.st_mode) {
            if (!make_folder(arena, found.path) && errno != ENOENT)
                return is_out_of_reach(arena, found.path) || fail_errno(error, "cannot guard %s", found.path);
            continue;
        }
        /* The last run to need it may be removing it just now. */
        struct stat status;
        SCOPED_FD lock = open_deep(AT_FDCWD, found.path, O_RDONLY | O_DIRECTORY);
        if (lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) == 0 && fstat(lock, &status) == 0 && status.st_nlink) {
            *placeholder = (Placeholder){fd_take(&lock), found.path};
            return true;
        }
        (void)poll(NULL, 0, 1);
    }
    return fail(error, "cannot guard %s, as something keeps removing or locking it", path);
}

/* One that the host has filled meanwhile stays. Returns whether it has gone. */
static bool remove_if_unused(Arena *arena, int lock, const char *path)
{
    struct stat status;
    if (lock < 0 || fstat(lock, &status) != 0 || !is_ours(&status) || flock(lock, LOCK_EX | LOCK_NB) != 0 ||
        fstat(lock, &status) != 0 || !status.st_nlink)
        return false;
    SCOPED_FD parent = open_deep(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY);
    return unlinkat(parent, path_name(path), AT_REMOVEDIR) == 0;
}

void placeholder_release(Placeholder *placeholder)
{
    SCOPED_ARENA arena = {0};
    for (const char *path = placeholder->path; remove_if_unused(&arena, placeholder->lock, path);) {
        fd_close(&placeholder->lock);
        path = path_parent(&arena, path);
        placeholder->lock = open_deep(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    }
    fd_close(&placeholder->lock);
}
