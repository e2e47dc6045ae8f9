#include "jail/cgroup.h"

#include "base/fd.h"
#include "base/path.h"
#include "jail/delegation.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define HIERARCHY "/sys/fs/cgroup"

enum { FILE_BYTES_MAX = 65536, CPU_PERIOD = 100000, REMOVAL_MILLISECONDS = 2000 };

static const char *content_of(Arena *arena, int folder, const char *name)
{
    Text content;
    return read_file(arena, folder, name, FILE_BYTES_MAX, &content) ? text_copy(arena, text_trim(content)) : "";
}

/*
 * A cgroup that holds processes cannot give controllers to its children. So we move ourselves, and only ourselves, into
 * a child.
 */
static bool step_aside(Arena *arena, int home)
{
    const char *present = content_of(arena, home, "cgroup.procs");
    return !equal(present, arena_format(arena, "%d", getpid())) ||
           ((mkdirat(home, CGROUP_FRONTS, 0755) == 0 || errno == EEXIST) &&
            write_file(home, CGROUP_FRONTS "/cgroup.procs", present));
}

static bool enable_controllers(Arena *arena, int home)
{
    static const char *const wanted[] = {"memory", "pids", "cpu"};
    const char *available = content_of(arena, home, "cgroup.controllers");
    const char *enabled = content_of(arena, home, "cgroup.subtree_control");
    for (size_t index = 0; index < COUNT_OF(wanted); index++)
        if (!is_word_in(wanted[index], enabled) && (!index || is_word_in(wanted[index], available)) &&
            !write_file(home, "cgroup.subtree_control", arena_format(arena, "+%s", wanted[index])))
            return false;
    return true;
}

/* A run holds a lock on its cgroup. So a cgroup that is not locked has lost its front, and can be removed. */
static void remove_abandoned(int home)
{
    SCOPED_FOLDER *folder = folder_list(home);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
        SCOPED_FD run = starts_with(entry->d_name, CGROUP_RUN_PREFIX)
                            ? open_beneath(home, entry->d_name, O_RDONLY | O_DIRECTORY)
                            : -1;
        if (run >= 0 && flock(run, LOCK_EX | LOCK_NB) == 0)
            (void)unlinkat(home, entry->d_name, AT_REMOVEDIR);
    }
}

static int open_home(Arena *arena, const char *path)
{
    struct statfs system;
    SCOPED_FD home = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (home < 0 || fstatfs(home, &system) != 0)
        return -1;
    errno = EMEDIUMTYPE;
    return system.f_type == CGROUP2_SUPER_MAGIC && step_aside(arena, home) && enable_controllers(arena, home)
               ? fd_take(&home)
               : -1;
}

static int open_delegated(Arena *arena)
{
    const char *line = content_of(arena, AT_FDCWD, "/proc/self/cgroup");
    if (!starts_with(line, "0::/"))
        return -1;
    const char *path = delegated_cgroup(arena, HIERARCHY, path_resolve(arena, HIERARCHY, line + strlen("0::/")));
    return path ? open_home(arena, path) : -1;
}

bool cgroup_find_home(const char *given, int *home, Error *error)
{
    SCOPED_ARENA arena = {0};
    *home = !given ? open_delegated(&arena) : equal(given, "none") ? -1 : open_home(&arena, given);
    if (*home >= 0 || !given || equal(given, "none"))
        return true;
    return fail(error,
                "--cgroup: cannot use %s (%s); it must be a cgroup v2 folder that you may write to, with the "
                "controller memory and no process in it",
                given, errno == EMEDIUMTYPE ? "it is none" : strerror(errno));
}

/* Only the memory controller is required. Another controller's file may be missing. */
static bool set_if_present(int folder, const char *name, const char *value)
{
    return write_file(folder, name, value) || errno == ENOENT;
}

/* Locks the parent cgroup first, so that another run cannot remove the new cgroup as abandoned before it is locked. */
static bool make_locked(Cgroup *cgroup)
{
    SCOPED_FD turn = open_beneath(cgroup->home, ".", O_RDONLY | O_DIRECTORY);
    if (turn < 0 || flock(turn, LOCK_EX) != 0)
        return false;
    remove_abandoned(cgroup->home);
    cgroup->exists = mkdirat(cgroup->home, cgroup->name, 0755) == 0;
    return cgroup->exists && (cgroup->folder = open_beneath(cgroup->home, cgroup->name, O_RDONLY | O_DIRECTORY)) >= 0 &&
           flock(cgroup->folder, LOCK_EX) == 0;
}

bool cgroup_create(int home, const JailPlan *plan, const Limits *limits, Cgroup *cgroup, int *entrance, Error *error)
{
    SCOPED_ARENA arena = {0};
    *cgroup = (Cgroup){.home = home, .folder = -1};
    if (snprintf(cgroup->name, sizeof cgroup->name, CGROUP_RUN_PREFIX "%d-%08x", getpid(), randombytes_random()) < 0 ||
        !make_locked(cgroup))
        return fail_errno(error, "cannot make the run's cgroup");
    int folder = cgroup->folder;
    if (!write_file(folder, "memory.max", arena_format(&arena, "%" PRIu64, limits->memory)) ||
        !write_file(folder, "memory.oom.group", plan->is_session ? "0" : "1") ||
        !set_if_present(folder, "memory.swap.max", "0") ||
        !set_if_present(folder, "pids.max", arena_format(&arena, "%u", plan->tasks)) ||
        !set_if_present(folder, "cpu.max", arena_format(&arena, "%.0f %d", ceil(limits->cpu * CPU_PERIOD), CPU_PERIOD)))
        return fail_errno(error, "cannot set the limits of the run's cgroup");
    *entrance = openat(folder, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    return *entrance >= 0 || fail_errno(error, "cannot open the run's cgroup");
}

/* The kernel allows the move by the rights of the process that opened `entrance`, and not by ours. */
bool cgroup_enter(int *entrance, Error *error)
{
    SCOPED_FD file = fd_take(entrance);
    return file < 0 || write_all(file, text_of("0")) ||
           fail(error, "cannot move the jail into its cgroup (%m); jailexec itself must run below the cgroup that was "
                       "delegated, or use --cgroup none");
}

uint64_t cgroup_count(const Cgroup *cgroup, const char *file, const char *key)
{
    SCOPED_ARENA arena = {0};
    StringList words = list_split(&arena, cgroup->exists ? content_of(&arena, cgroup->folder, file) : "", " \n");
    for (size_t index = 0; index + 1 < words.count; index += 2)
        if (equal(words.items[index], key))
            return strtoull(words.items[index + 1], NULL, 10);
    return 0;
}

void cgroup_remove(Cgroup *cgroup)
{
    if (!cgroup->exists)
        return;
    int attempts = REMOVAL_MILLISECONDS;
    while (unlinkat(cgroup->home, cgroup->name, AT_REMOVEDIR) != 0 && --attempts)
        if (errno != EBUSY || !write_file(cgroup->folder, "cgroup.kill", "1") || poll(NULL, 0, 1) < 0)
            attempts = 1;
    if (!attempts)
        warn_user("cannot remove the cgroup %s: %m", cgroup->name);
    fd_close(&cgroup->folder);
    cgroup->exists = false;
}
