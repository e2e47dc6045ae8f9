/*
 * Without mounts of its own, a jail still needs a few files that Landlock cannot grant: those that we make up, its
 * own part of /proc, its own terminals, and /dev/shm. The supervisor opens them for it. Whatever it lets go on,
 * Landlock judges.
 */
#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "gate/gate.h"
#include "meter/members.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHARED_MEMORY "/dev/shm"

static const char OWN_FILES[] = "stat statm status maps smaps smaps_rollup cmdline comm environ auxv limits cgroup io "
                                "mounts mountinfo oom_score_adj children wchan fd fdinfo task";

static int give_made_up(const Caller *caller, Text content, int flags)
{
    SCOPED_FD file = memfd_create("jailexec", MFD_CLOEXEC);
    if (file < 0 || !write_all(file, content))
        return errno;
    SCOPED_FD readable = open(fd_path(file).path, O_RDONLY | O_CLOEXEC);
    return caller_give(caller, readable, flags);
}

/* Programs see that such a file exists, and then fail if they cannot read it. Empty is the nearest to absent. */
static bool is_unshown_setting(const Caller *caller, const JailPlan *plan, const char *path)
{
    struct stat status;
    SCOPED_FD file = path_within(path, "/etc") ? caller_open(caller, path, 0) : -1;
    const char *real = fd_real_path(caller->arena, file);
    return real && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && !plan_locate(caller->arena, plan, &real);
}

static bool is_number(const char *word)
{
    return !word[strspn(word, "0123456789")];
}

/* The process's folder is opened before it is judged, so that its id cannot pass to another in between. */
static int give_process_file(const Gate *gate, const Caller *caller, const char *path, int flags)
{
    const Jail *jail = gate->watch->jail;
    StringList parts = list_split(caller->arena, path_below(path, "/proc"), "/");
    if (!parts.count) {
        SCOPED_FD listing = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        return caller_give(caller, listing, flags);
    }
    const char *who = parts.items[0];
    StringList rest = list_from(parts, !equal(who, "mounts"));
    if (!is_word_in(who, "self thread-self mounts") && !is_number(who))
        return GO_ON;
    pid_t id = is_number(who)       ? (pid_t)strtol(who, NULL, 10)
               : equal(who, "self") ? (pid_t)status_number(caller->thread, "Tgid")
                                    : caller->thread;
    SCOPED_FD process = open(arena_format(caller->arena, "/proc/%d", id), O_PATH | O_CLOEXEC);
    if (process < 0 || !is_member(jail, id))
        return ENOENT;
    FOR_EACH (part, rest)
        if ((!is_number(*part) && !is_word_in(*part, OWN_FILES)) ||
            (equal(*part, "fd") && part + 1 < rest.items + rest.count))
            return GO_ON;
    SCOPED_FD file =
        open_beneath(process, rest.count ? list_join(caller->arena, rest, "/") : ".", O_RDONLY | (flags & O_DIRECTORY));
    return caller_give(caller, file, flags);
}

static bool is_master_of(Arena *arena, const char *process, const char *fd, const char *wanted)
{
    Text facts;
    return read_file(arena, AT_FDCWD, arena_format(arena, "%s/fdinfo/%s", process, fd), MIB, &facts) &&
           strstr(facts.start, arena_format(arena, "\ntty-index:\t%s\n", wanted));
}

static int give_terminal(const Gate *gate, const Caller *caller, const char *path, int flags)
{
    if (!members_hold(gate->watch->jail, is_master_of, path_name(path)))
        return ENOENT;
    SCOPED_FD terminal = open(path, O_RDWR | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC | (flags & O_NONBLOCK));
    return caller_give(caller, terminal, flags);
}

/* The name in the scratch space of a path directly in /dev/shm, or NULL. */
static const char *shared_memory_name(const Gate *gate, Arena *arena, const char *given)
{
    const char *path = given && *given == '/' ? path_resolve(arena, "/", given) : "/";
    const Mount *mount =
        equal(path_parent(arena, path), SHARED_MEMORY) ? mount_around(gate->watch->plan->mounts, path, true) : NULL;
    return mount && mount->kind == MOUNT_SCRATCH ? arena_format(arena, "%s/%s", mount->source, path_name(path)) : NULL;
}

static int give_shared_memory(const Gate *gate, const Caller *caller, const char *name, int flags, mode_t mode)
{
    struct stat status;
    SCOPED_FD file =
        openat(gate->watch->jail->handles[HANDLE_SCRATCH], name,
               (flags & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND)) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
               mode & DEFFILEMODE);
    return file >= 0 && (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) ? EACCES
                                                                                : caller_give(caller, file, flags);
}

int gate_shared_memory(const Gate *gate, const Caller *caller, const char *call)
{
    bool has_folders = ends_with(call, "at");
    bool links = starts_with(call, "link");
    int scratch = gate->watch->jail->handles[HANDLE_SCRATCH];
    const char *name =
        shared_memory_name(gate, caller->arena, caller_string(caller, caller->arguments[has_folders], PATH_MAX));
    const char *second =
        name && links ? shared_memory_name(gate, caller->arena,
                                           caller_string(caller, caller->arguments[has_folders ? 3 : 1], PATH_MAX))
                      : NULL;
    if (!name || (links && !second))
        return NOT_HANDLED;
    return (links ? linkat(scratch, name, scratch, second, 0) : unlinkat(scratch, name, 0)) == 0 ? 0 : errno;
}

int gate_open(const Gate *gate, const Caller *caller, bool has_folder)
{
    const JailPlan *plan = gate->watch->plan;
    int flags = (int)caller->arguments[has_folder + 1];
    bool only_reads = !(flags & (O_ACCMODE | O_CREAT | O_TRUNC));
    bool is_confined = plan->isolation == ISOLATION_LANDLOCK;
    /* Landlock does not judge an open that neither reads nor writes, nor at first this way to empty a file. */
    if (is_confined && ((flags & O_ACCMODE) == O_ACCMODE || (flags & O_TRUNC && (flags & O_ACCMODE) == O_RDONLY)))
        return EACCES;
    const char *given = flags & O_PATH ? NULL : caller_string(caller, caller->arguments[has_folder], PATH_MAX);
    const char *path = given ? caller_path(caller, has_folder ? (int)caller->arguments[0] : AT_FDCWD, given) : NULL;
    if (!path || *path != '/')
        return GO_ON;
    path = path_resolve(caller->arena, "/", path);
    const char *name = is_confined ? shared_memory_name(gate, caller->arena, path) : NULL;
    if (name)
        return give_shared_memory(gate, caller, name, flags, (mode_t)caller->arguments[has_folder + 2]);
    if (is_confined && equal(path_parent(caller->arena, path), "/dev/pts") && is_number(path_name(path)))
        return give_terminal(gate, caller, path, flags);
    if (!only_reads)
        return NOT_HANDLED;
    if (is_confined && path_within(path, "/proc"))
        return give_process_file(gate, caller, path, flags);
    const Mount *mount = plan_locate(caller->arena, plan, &path);
    if (mount && mount->kind == MOUNT_FILE && equal(mount->target, path) && (is_confined || !path_within(path, "/etc")))
        return give_made_up(caller, mount->content, flags);
    if (is_confined && !mount && is_unshown_setting(caller, plan, path))
        return give_made_up(caller, text_of(""), flags);
    /* In a writable folder this is all that a mask is, and the result says so. */
    return is_confined && mount && mount->kind == MOUNT_MASK ? EACCES : GO_ON;
}
