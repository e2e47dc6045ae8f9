#include "store/scratch.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { REMOVAL_ATTEMPTS = 50, REMOVAL_PAUSE_MICROSECONDS = 20000, CREATION_ATTEMPTS = 8 };

const char *scratch_home(Arena *arena, const char *base)
{
    return arena_format(arena, "%s/jailexec-%u", base, geteuid());
}

/* Others can write to the base, so the folder must prove to be ours alone. */
int scratch_open_home(const char *home, Error *error)
{
    struct stat status;
    SCOPED_FD fd =
        mkdir(home, 0700) == 0 || errno == EEXIST ? open(home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (fd < 0 || fstat(fd, &status) != 0)
        error_set(error, "cannot make the scratch folder %s (%m); set scratch-folder in a policy's [jail] section",
                  home);
    else if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
        error_set(error, "%s is not private to you; remove it, or set scratch-folder in a policy's [jail] section",
                  home);
    else
        return fd_take(&fd);
    return -1;
}

/* A folder whose lock is free lost its keeper too, as in a power cut. */
static void remove_abandoned(int home)
{
    SCOPED_FOLDER *folder = folder_list(home);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
        SCOPED_FD fd = open_beneath(home, entry->d_name, O_RDONLY | O_DIRECTORY);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            tree_remove(home, entry->d_name);
    }
}

/* Returns the lock. Another keeper may sweep the folder away before it is taken, and then this starts again. */
static int create_locked(Arena *arena, const char *home, const char **path)
{
    for (int attempt = 0; attempt < CREATION_ATTEMPTS; attempt++) {
        struct stat status;
        *path = mkdtemp(arena_format(arena, "%s/XXXXXXXXXX", home));
        if (!*path)
            return -1;
        SCOPED_FD lock = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (lock >= 0 && flock(lock, LOCK_EX) == 0 && fstat(lock, &status) == 0 && status.st_nlink)
            return fd_take(&lock);
    }
    return -1;
}

/* In a session of its own, so that a signal to the caller's process group leaves it to finish. */
static _Noreturn void keep(int home, const char *name, int lock, int lifeline)
{
    char nothing = 0;
    if (setsid() < 0 || !close_all_but((int[]){home, lock, lifeline}, 3))
        _exit(EXIT_FAILURE);
    remove_abandoned(home);
    while (read_exactly(lifeline, &nothing, 1))
        continue;
    /* After a supervisor's death the payload may go on writing for a moment. */
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS; attempt++) {
        if (tree_remove(home, name))
            _exit(EXIT_SUCCESS);
        usleep(REMOVAL_PAUSE_MICROSECONDS);
    }
    _exit(EXIT_FAILURE);
}

bool scratch_create(Arena *arena, const char *home_path, const HostIdentity *owner, DiskScratch *scratch, Error *error)
{
    SCOPED_FD home = scratch_open_home(home_path, error);
    if (home < 0)
        return false;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot make a pipe");
    SCOPED_FD watched = ends[0];
    SCOPED_FD held = ends[1];
    const char *path = NULL;
    SCOPED_FD lock = create_locked(arena, home_path, &path);
    pid_t keeper = lock >= 0 ? fork() : -1;
    if (keeper == 0)
        keep(home, path_name(path), lock, watched);
    if (keeper < 0)
        return fail_errno(error, "cannot make a scratch folder in %s", home_path);
    *scratch = (DiskScratch){path, keeper, fd_take(&held)};
    return !owner->is_root || fchown(lock, owner->uid, owner->gid) == 0 ||
           fail_errno(error, "cannot hand over %s", path);
}

void scratch_remove(DiskScratch *scratch)
{
    if (!scratch->keeper)
        return;
    fd_close(&scratch->lifeline);
    if (await_child(scratch->keeper) != 0)
        warn_user("could not remove the scratch folder %s", scratch->path);
    scratch->keeper = 0;
}
