/* The steps that a jail takes with namespaces and without. */
#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTORS_MAX = 4096, PENDING_SIGNALS_MAX = 1024 };

/* Without a user namespace, the caller's other tasks count toward the cap too. They are at most all that there are. */
static rlim_t tasks_elsewhere(const JailPlan *plan)
{
    SCOPED_ARENA arena = {0};
    Text load;
    if (plan->isolation == ISOLATION_NAMESPACES)
        return 0;
    const char *total = read_file(&arena, AT_FDCWD, "/proc/loadavg", KIB, &load) ? strchr(load.start, '/') : NULL;
    return total ? 2 * strtoul(total + 1, NULL, 10) : RLIM_INFINITY / 2;
}

void report(const Inside *inside, const JailEvent *event, const int *fds, size_t count)
{
    if (!send_with_fds(inside->control, (Text){(const char *)event, sizeof *event}, fds, count))
        _exit(EXIT_JAILEXEC_FAILED);
}

/* The supervisor may still be mapping our ids. If we went now, it would report that failure and not the cause. */
_Noreturn void report_failure(const Inside *inside, const JailEvent *event)
{
    char ignored = 0;
    report(inside, event, NULL, 0);
    while (TEMP_FAILURE_RETRY(read(inside->control, &ignored, 1)) > 0)
        continue;
    _exit(EXIT_JAILEXEC_FAILED);
}

bool keep_only_own_descriptors(const Inside *inside, Error *error)
{
    for (int stream = 0; stream < 3; stream++)
        if (dup2(inside->streams[stream], stream) < 0)
            return fail_errno(error, "cannot connect the payload's streams");
    return close_all_but((int[]){0, 1, 2, inside->control}, 4) ||
           fail(error, "cannot close descriptors (%m); use Linux 5.19 or later");
}

/* If the host runs out of memory, the jail goes first. */
bool volunteer_for_oom(Error *error)
{
    return write_file(AT_FDCWD, "/proc/self/oom_score_adj", "1000") ||
           fail(error, "cannot write to /proc/self (%m); mount /proc");
}

bool merge_output(const JailPlan *plan, Error *error)
{
    return !plan->merges_output || dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 ||
           fail_errno(error, "cannot join stderr to stdout");
}

static bool lower_limit(__rlimit_resource_t resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, value);
    return setrlimit(resource, &limit) == 0;
}

/* Starts from the caller's core, which is free by now, and which the kernel chose with an eye on the load. */
bool keep_cores(const Inside *inside, Error *error)
{
    cpu_set_t chosen;
    unsigned wanted = inside->plan->cores;
    int first = chooses_cores() ? inside->plan->callers_core : MAX(sched_getcpu(), 0);
    CPU_ZERO(&chosen);
    for (size_t step = 0; step < CPU_SETSIZE && wanted; step++) {
        size_t core = ((size_t)first + step) % CPU_SETSIZE;
        if (CPU_ISSET(core, &inside->cores)) {
            CPU_SET(core, &chosen);
            wanted--;
        }
    }
    return sched_setaffinity(getpid(), sizeof chosen, &chosen) == 0 ||
           fail_errno(error, "cannot limit the jail's cores");
}

/* The supervisor enforces the limits. These only bound what can happen between two of its looks. */
bool set_limits(const JailPlan *plan, Error *error)
{
    return (lower_limit(RLIMIT_CPU, (rlim_t)ceil(plan->cpu_seconds) + 1) &&
            lower_limit(RLIMIT_FSIZE, plan->scratch_bytes) &&
            lower_limit(RLIMIT_NPROC, plan->tasks + tasks_elsewhere(plan)) &&
            lower_limit(RLIMIT_NOFILE, DESCRIPTORS_MAX) && lower_limit(RLIMIT_SIGPENDING, PENDING_SIGNALS_MAX) &&
            lower_limit(RLIMIT_CORE, 0) && lower_limit(RLIMIT_RTPRIO, 0) && lower_limit(RLIMIT_NICE, 0)) ||
           fail_errno(error, "cannot set the jail's limits");
}

bool reset_signals(Error *error)
{
    sigset_t none;
    sigemptyset(&none);
    /* libc would refuse the signals that it keeps for itself, which posix_spawn leaves ignored. All zeros is SIG_DFL.
     */
    static const struct sigaction standard;
    for (int number = 1; number < NSIG; number++)
        if (number != SIGKILL && number != SIGSTOP && syscall(SYS_rt_sigaction, number, &standard, NULL, NSIG / 8) != 0)
            return fail_errno(error, "cannot reset signal %d", number);
    return sigprocmask(SIG_SETMASK, &none, NULL) == 0 || fail_errno(error, "cannot unblock signals");
}

/* The search is done here so that there is exactly one execve, which the supervisor knows for ours. */
const char *find_program(Arena *arena, const char *name)
{
    const char *search_path = getenv("PATH");
    if (strchr(name, '/') || !search_path)
        return name;
    StringList folders = list_split(arena, search_path, ":");
    FOR_EACH (folder, folders) {
        const char *path = arena_format(arena, "%s/%s", *folder, name);
        struct stat status;
        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

void report_ready(Inside *inside)
{
    JailEvent event = {.kind = EVENT_READY, .number = inside->landlock_version};
    int sent[HANDLE_COUNT];
    size_t count = 0;
    /* The relay is of no use without the listener, through which it learns of connections. */
    if (inside->handles[HANDLE_LISTENER] < 0)
        inside->handles[HANDLE_STUB] = inside->handles[HANDLE_RELAY] = -1;
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++) {
        if (inside->handles[handle] >= 0) {
            event.handles |= SET_OF(handle);
            sent[count++] = inside->handles[handle];
        }
    }
    report(inside, &event, sent, count);
}

JailEvent exit_event(int status)
{
    pid_t reaped = 0;
    struct rusage usage = {0};
    while ((reaped = waitpid(-1, NULL, __WALL | WNOHANG)) > 0)
        continue;
    /* Without it, the supervisor's own samples stand. */
    (void)getrusage(RUSAGE_CHILDREN, &usage);
    return (JailEvent){.kind = EVENT_EXITED,
                       .number = status,
                       .others_remain = reaped == 0,
                       .cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                       .largest_process_bytes = (uint64_t)usage.ru_maxrss * KIB};
}
