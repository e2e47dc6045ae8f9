#include "fallback/open.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/units.h"
#include "fallback/grants.h"
#include "fallback/members.h"
#include "gate/dispatch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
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

/* The least that a parser accepts. Most XML files of settings are named for their outer element. */
static Text empty_settings(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    return text_of(ends_with(name, ".xml") ? arena_format(arena, "<%.*s/>\n", (int)strcspn(name, "."), name) : "");
}

static bool is_setting(const char *path)
{
    return path_within(path, "/etc") || path_within(path, "/sys");
}

/* Packages link from /usr/share to their settings. Most paths hold no link, and one call tells. */
static bool has_link(const Caller *caller, const char *path)
{
    SCOPED_FD file = open_resolving(caller->root, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
    return file < 0 && errno == ELOOP;
}

/* Programs can stat what is not shown in /etc and /sys, and then fail if they cannot read it. So it reads as empty. */
static int give_unshown(const Gate *gate, const Caller *caller, const char *path, int flags)
{
    Arena *arena = caller->arena;
    struct stat status;
    SCOPED_FD file = is_setting(path) || (path_within(path, "/usr/share") && has_link(caller, path))
                         ? caller_open(caller, path, 0)
                         : -1;
    const char *real = fd_real_path(arena, file);
    if (!real || !(is_setting(path) || is_setting(real)) || fstat(file, &status) != 0 ||
        path_within_any(real, list_split(arena, SYS_FOLDERS, " ")) || plan_locate(arena, gate->plan, &real))
        return GO_ON;
    if (S_ISREG(status.st_mode))
        return flags & O_DIRECTORY ? ENOTDIR : give_made_up(caller, empty_settings(arena, path), flags);
    if (!S_ISDIR(status.st_mode) || holds_mount(gate->plan->mounts, real))
        return GO_ON;
    SCOPED_FD empty = open_beneath(gate->setup->scratch, SCRATCH_EMPTY, O_RDONLY | O_DIRECTORY);
    return caller_give(caller, empty, flags);
}

static bool is_number(const char *word)
{
    return !word[strspn(word, "0123456789")];
}

/* The process's folder is opened before it is judged, so that its id cannot pass to another in between. */
static int give_process_file(const Gate *gate, const Caller *caller, const char *path, int flags)
{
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
    if (process < 0 || !is_member(gate->members.init, id))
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
    if (strtol(path_name(path), NULL, 10) != gate->setup->terminal_number &&
        !members_hold(gate->members.init, is_master_of, path_name(path)))
        return ENOENT;
    SCOPED_FD terminal = open(path, O_RDWR | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC | (flags & O_NONBLOCK));
    return caller_give(caller, terminal, flags);
}

/* The name in the scratch space of a path directly in /dev/shm, or NULL. */
static const char *shared_memory_name(const Gate *gate, Arena *arena, const char *given)
{
    const char *path = given && *given == '/' ? path_resolve(arena, "/", given) : "/";
    const Mount *mount =
        equal(path_parent(arena, path), SHARED_MEMORY) ? mount_around(gate->plan->mounts, path, true) : NULL;
    return mount && mount->kind == MOUNT_SCRATCH ? arena_format(arena, "%s/%s", mount->source, path_name(path)) : NULL;
}

static int give_shared_memory(const Gate *gate, const Caller *caller, const char *name, int flags, mode_t mode)
{
    struct stat status;
    SCOPED_FD file =
        openat(gate->setup->scratch, name,
               (flags & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND)) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
               mode & DEFFILEMODE);
    return file >= 0 && (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) ? EACCES
                                                                                : caller_give(caller, file, flags);
}

/* tmpfile(3) ignores $TMPDIR. Its file has no name, so nothing can tell that it is made in the scratch space. */
static const char *folder_for_unnamed_file(const Gate *gate, const char *path, int flags)
{
    const Mount *mount = (flags & O_TMPFILE) == O_TMPFILE ? mount_around(gate->plan->mounts, path, true) : NULL;
    return mount && mount->kind == MOUNT_SCRATCH && equal(mount->target, path) ? mount->source : NULL;
}

static int give_unnamed_file(const Gate *gate, const Caller *caller, const char *folder, int flags)
{
    SCOPED_FD file = openat(gate->setup->scratch, folder,
                            (flags & (O_ACCMODE | O_EXCL | O_APPEND)) | O_TMPFILE | O_NOFOLLOW | O_CLOEXEC,
                            (mode_t)caller_argument(caller, caller->call->mode) & (S_IRUSR | S_IWUSR));
    return caller_give(caller, file, flags);
}

static const char *given_shared_memory(const Gate *gate, const Caller *caller, unsigned position)
{
    return shared_memory_name(gate, caller->arena, caller_string(caller, caller_argument(caller, position), PATH_MAX));
}

int change_shared_memory(Gate *gate, const Caller *caller)
{
    int scratch = gate->setup->scratch;
    const char *name = given_shared_memory(gate, caller, caller->call->path);
    const char *source = name && caller->call->source ? given_shared_memory(gate, caller, caller->call->source) : NULL;
    if (!name || (caller->call->source && !source))
        return NOT_HANDLED;
    return (source ? linkat(scratch, source, scratch, name, 0) : unlinkat(scratch, name, 0)) == 0 ? 0 : errno;
}

static bool only_reads(int flags)
{
    return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC));
}

/* NULL if it is for the kernel alone to judge. */
static const char *opened_path(const Caller *caller)
{
    const char *path =
        caller_open_flags(caller) & O_PATH ? NULL : caller_given_path(caller, caller->call->folder, caller->call->path);
    return path && *path == '/' ? path_resolve(caller->arena, "/", path) : NULL;
}

static bool is_made_up(const Mount *mount, const char *path)
{
    return mount && mount->kind == MOUNT_FILE && equal(mount->target, path);
}

/*
 * A trust store that holds this run's authority, or NULL. The copy in the scratch space may be that of another run in
 * the same sandbox. And Java and others reach the system's store through a link.
 */
static const Mount *trust_store_at(const Gate *gate, const Caller *caller, const char *path)
{
    Arena *arena = caller->arena;
    const char *name = path_name(path);
    if (!ends_with(name, ".pem") && !ends_with(name, ".crt") && !equal(name, "cacerts"))
        return NULL;
    SCOPED_FD file = has_link(caller, path) ? caller_open(caller, path, 0) : -1;
    if (starts_with(name, CERTIFICATES_PREFIX) &&
        equal(path_parent(arena, path), path_resolve(arena, gate->plan->scratch_folder, SCRATCH_SETTINGS)))
        path = path_resolve(arena, SETTINGS_FOLDER, name);
    else
        path = fd_real_path(arena, file);
    const Mount *mount = path ? plan_locate(arena, gate->plan, &path) : NULL;
    return is_made_up(mount, path) ? mount : NULL;
}

int open_confined(Gate *gate, const Caller *caller)
{
    int flags = caller_open_flags(caller);
    if (asks_for_setuid(caller))
        return NOT_HANDLED;
    /* Landlock does not judge an open that neither reads nor writes, nor at first this way to empty a file. */
    if ((flags & O_ACCMODE) == O_ACCMODE || (flags & O_TRUNC && (flags & O_ACCMODE) == O_RDONLY))
        return EACCES;
    const char *path = opened_path(caller);
    if (!path)
        return GO_ON;
    const char *folder = folder_for_unnamed_file(gate, path, flags);
    if (folder)
        return give_unnamed_file(gate, caller, folder, flags);
    const char *name = shared_memory_name(gate, caller->arena, path);
    if (name)
        return give_shared_memory(gate, caller, name, flags, (mode_t)caller_argument(caller, caller->call->mode));
    if (equal(path_parent(caller->arena, path), "/dev/pts") && is_number(path_name(path)))
        return give_terminal(gate, caller, path, flags);
    if (!only_reads(flags))
        return NOT_HANDLED;
    if (path_within(path, "/proc"))
        return give_process_file(gate, caller, path, flags);
    const Mount *store = trust_store_at(gate, caller, path);
    if (store)
        return give_made_up(caller, store->content, flags);
    const Mount *mount = plan_locate(caller->arena, gate->plan, &path);
    if (is_made_up(mount, path))
        return give_made_up(caller, mount->content, flags);
    if (!mount || mount->kind == MOUNT_SYSTEM)
        return give_unshown(gate, caller, path, flags);
    /* In a writable folder Landlock cannot enforce a mask, so only this check does. The result warns of that. */
    return mount->kind == MOUNT_MASK ? EACCES : GO_ON;
}

int open_unconfined(Gate *gate, const Caller *caller)
{
    int flags = caller_open_flags(caller);
    if (!only_reads(flags) || asks_for_setuid(caller))
        return NOT_HANDLED;
    const char *path = opened_path(caller);
    const Mount *mount = path ? plan_locate(caller->arena, gate->plan, &path) : NULL;
    return is_made_up(mount, path) && !path_within(path, "/etc") ? give_made_up(caller, mount->content, flags) : GO_ON;
}
