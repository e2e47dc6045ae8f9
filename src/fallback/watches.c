#include "fallback/watches.h"

#include "base/fd.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>

/* The kernel's default limit for one user. */
enum { WATCHERS_MAX = 128 };

/* Docker denies pidfd_getfd. So we keep a copy of each instance, and know it by its process and its number there. */
typedef struct {
    pid_t process;
    int number;
    int copy;
} Watcher;

/* The dispatch holds gate_lock around both handlers. */
static Watcher watchers[WATCHERS_MAX];
static size_t watcher_count;

static bool is_still_held(Arena *arena, const Watcher *watcher)
{
    const char *link = read_link(arena, AT_FDCWD, arena_format(arena, "%d/fd/%d", watcher->process, watcher->number));
    return link && equal(link, "anon_inode:inotify");
}

static void forget_closed(Arena *arena)
{
    for (size_t index = watcher_count; index--;) {
        if (is_still_held(arena, &watchers[index]))
            continue;
        fd_close(&watchers[index].copy);
        watchers[index] = watchers[--watcher_count];
    }
}

int make_watcher(Gate *gate, const Caller *caller)
{
    (void)gate;
    int flags = equal(caller->name, "inotify_init") ? 0 : (int)caller->arguments[0];
    pid_t process = (pid_t)status_number(caller->thread, "Tgid");
    forget_closed(caller->arena);
    if (watcher_count == WATCHERS_MAX)
        return EMFILE;
    SCOPED_FD made = inotify_init1(flags | IN_CLOEXEC);
    int number = caller_give_numbered(caller, made, flags);
    if (number < 0)
        return errno;
    watchers[watcher_count++] = (Watcher){process, number, fd_take(&made)};
    return ANSWERED;
}

static int open_watcher(const Caller *caller, int number)
{
    int taken = caller_descriptor(caller, number);
    if (taken >= 0 || (errno != EPERM && errno != ENOSYS))
        return taken;
    pid_t process = (pid_t)status_number(caller->thread, "Tgid");
    for (size_t index = 0; index < watcher_count; index++)
        if (watchers[index].process == process && watchers[index].number == number)
            return fcntl(watchers[index].copy, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

/* Not a device, on which the host's use of it would show. */
static bool may_watch(const Gate *gate, Arena *arena, int file)
{
    const char *path = fd_real_path(arena, file);
    const Mount *mount = path && *path == '/' ? plan_locate(arena, gate->plan, &path) : NULL;
    return mount && (mount_shows_host(mount) || mount->kind == MOUNT_SCRATCH || mount->kind == MOUNT_PIN);
}

int add_watch(Gate *gate, const Caller *caller)
{
    uint32_t events = (uint32_t)caller->arguments[2];
    const char *given = caller_string(caller, caller->arguments[1], PATH_MAX);
    if (given && !*given)
        return ENOENT;
    const char *path = given ? caller_path(caller, AT_FDCWD, given) : NULL;
    SCOPED_FD file = path ? caller_open(caller, path, events & IN_DONT_FOLLOW ? O_NOFOLLOW : 0) : -1;
    if (file < 0)
        return errno;
    if (!may_watch(gate, caller->arena, file))
        return EACCES;
    SCOPED_FD watcher = open_watcher(caller, (int)caller->arguments[0]);
    int watch = watcher < 0 ? -1 : inotify_add_watch(watcher, fd_path(file).path, events & ~(uint32_t)IN_DONT_FOLLOW);
    return watch < 0 ? errno : caller_return(caller, watch);
}
