#include "store/scratch.h"

#include "base/fd.h"
#include "base/path.h"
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

/* A folder whose lock is free lost its cleaner too, as in a power cut. */
static void remove_abandoned(int home)
{
    SCOPED_FOLDER *folder = folder_list(home);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
        SCOPED_FD fd = open_beneath(home, entry->d_name, O_RDONLY | O_DIRECTORY);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            tree_remove(home, entry->d_name);
    }
}

/* Returns the lock. Another cleaner may sweep the folder away before it is taken, and then this starts again. */
static int create_locked(Arena *arena, const char *home, const char **path)
{
    for (int attempt = 0; attempt < CREATION_ATTEMPTS; attempt++) {
        struct stat status;
        *path = mkdtemp(arena_format(arena, "%s/XXXXXXXXXX", home));
        if (!*path)
            return -1;
        SCOPED_FD lock = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (lock >= 0 && flock(lock, LOCK_SH) == 0 && fstat(lock, &status) == 0 && status.st_nlink)
            return fd_take(&lock);
    }
    return -1;
}

/* In the cleaner. */
static int own_home = -1;
static const char *own_name;

/* After the front's death the payload may go on writing for a moment. */
static void remove_own(Arena *arena)
{
    (void)arena;
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && !tree_remove(own_home, own_name); attempt++)
        usleep(REMOVAL_PAUSE_MICROSECONDS);
}

static void code_path(Codec *codec, void *path)
{
    code_string(codec, path);
}

/* The lock lasts as long as the cleaner. */
static bool serve_adopt(Arena *arena, void *call, Error *error)
{
    const char *path = *(const char **)call;
    own_name = path_name(path);
    own_home = reach_open(path_parent(arena, path), O_PATH | O_DIRECTORY);
    int lock = open_beneath(own_home, own_name, O_RDONLY | O_DIRECTORY);
    if (lock < 0 || flock(lock, LOCK_SH) != 0)
        return fail_errno(error, "cannot lock %s", path);
    files_on_front_gone(remove_own);
    return true;
}
FILES_JOB(ADOPT, const char *, serve_adopt, code_path, code_nothing);

static bool serve_remove(Arena *arena, void *call, Error *error)
{
    (void)call;
    remove_own(arena);
    remove_abandoned(own_home);
    return tree_remove(own_home, own_name) || fail_errno(error, "cannot remove it");
}
FILES_JOB(REMOVE, char, serve_remove, code_nothing, code_nothing);

static bool start_cleaner(Arena *arena, DiskScratch *scratch, Error *error)
{
    const char *home = path_parent(arena, scratch->path);
    return files_start(&scratch->cleaner, (FilesStart){{.writable = {&home, 1}}, .is_cleaner = true}, error) &&
           files_call(&scratch->cleaner, ADOPT, arena, &scratch->path, error);
}

bool scratch_create(Arena *arena, const char *home_path, const HostIdentity *owner, DiskScratch *scratch, Error *error)
{
    const char *path = NULL;
    SCOPED_FD home = scratch_open_home(home_path, error);
    if (home < 0)
        return false;
    SCOPED_FD lock = create_locked(arena, home_path, &path);
    if (lock < 0)
        return fail_errno(error, "cannot make a scratch folder in %s", home_path);
    scratch->path = path;
    return start_cleaner(arena, scratch, error) && (!owner->is_root || fchown(lock, owner->uid, owner->gid) == 0 ||
                                                    fail_errno(error, "cannot hand over %s", path));
}

/* If the cleaner has been killed, another takes its place. */
void scratch_remove(DiskScratch *scratch)
{
    SCOPED_ARENA arena = {0};
    Error error;
    Files *cleaner = &scratch->cleaner;
    if (!scratch->path)
        return;
    bool is_removed = files_call(cleaner, REMOVE, &arena, &(char){0}, &error) ||
                      (!cleaner->is_running && start_cleaner(&arena, scratch, &error) &&
                       files_call(cleaner, REMOVE, &arena, &(char){0}, &error));
    if (!is_removed && rmdir(scratch->path) != 0 && errno != ENOENT)
        warn_user("could not remove the scratch folder %s", scratch->path);
    files_stop(cleaner);
    scratch->path = NULL;
}
