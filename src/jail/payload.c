#include "jail/payload.h"

#include "base/fd.h"
#include "jail/file_operation.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PENDING_SIGNALS_MAX = 1024 };

bool volunteer_for_oom(Error *error)
{
    return write_file(AT_FDCWD, "/proc/self/oom_score_adj", "1000") ||
           fail(error, "cannot write to /proc/self (%m); mount /proc");
}

static bool lower_limits(__rlimit_resource_t resource, rlim_t soft, rlim_t hard)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 &&
           setrlimit(resource, &(struct rlimit){MIN(limit.rlim_max, soft), MIN(limit.rlim_max, hard)}) == 0;
}

static bool lower_limit(__rlimit_resource_t resource, rlim_t value)
{
    return lower_limits(resource, value, value);
}

/* Starts from the current core, as the kernel has chosen that one by load. */
bool keep_cores(unsigned count, Error *error)
{
    cpu_set_t allowed;
    cpu_set_t chosen;
    int first = sched_getcpu();
    if (first < 0 || sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0)
        return fail_errno(error, "cannot tell which cores may be used");
    CPU_ZERO(&chosen);
    for (size_t step = 0; step < CPU_SETSIZE && count; step++) {
        size_t core = ((size_t)first + step) % CPU_SETSIZE;
        if (CPU_ISSET(core, &allowed)) {
            CPU_SET(core, &chosen);
            count--;
        }
    }
    return sched_setaffinity(getpid(), sizeof chosen, &chosen) == 0 ||
           fail_errno(error, "cannot limit the jail's cores");
}

/* The meter enforces the limits. These only bound what can happen between two of its samples. */
bool set_limits(const JailPlan *plan, uint64_t other_tasks, Error *error)
{
    return (lower_limit(RLIMIT_CPU, (rlim_t)ceil(plan->cpu_seconds) + 1) &&
            lower_limit(RLIMIT_FSIZE, plan->scratch_bytes) && lower_limit(RLIMIT_NPROC, plan->tasks + other_tasks) &&
            lower_limits(RLIMIT_NOFILE, USUAL_DESCRIPTORS, plan->descriptors) &&
            lower_limit(RLIMIT_SIGPENDING, PENDING_SIGNALS_MAX) && lower_limit(RLIMIT_CORE, 0) &&
            lower_limit(RLIMIT_RTPRIO, 0) && lower_limit(RLIMIT_NICE, 0)) ||
           fail_errno(error, "cannot set the jail's limits");
}

/* Makes the raw call, because libc refuses to reset its internal signals, which posix_spawn leaves ignored. */
bool reset_signals(Error *error)
{
    static const struct sigaction standard = {.sa_handler = SIG_DFL};
    for (int number = 1; number < NSIG; number++)
        if (number != SIGKILL && number != SIGSTOP && syscall(SYS_rt_sigaction, number, &standard, NULL, NSIG / 8) != 0)
            return fail_errno(error, "cannot reset signal %d", number);
    return true;
}

static const char *find_program(Arena *arena, const char *name, StringList environment)
{
    const char *search_path = NULL;
    FOR_EACH (variable, environment)
        search_path = starts_with(*variable, "PATH=") ? *variable + strlen("PATH=") : search_path;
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

static char **ended_by_null(Arena *arena, StringList list)
{
    StringList copy = list_from(list, 0);
    LIST_ADD(arena, &copy, NULL);
    return (char **)copy.items;
}

Payload payload_prepare(Arena *arena, const Command *command, int terminal, Isolation isolation)
{
    return (Payload){command,
                     find_program(arena, command->argv.items[0], command->environment),
                     ended_by_null(arena, command->argv),
                     ended_by_null(arena, command->environment),
                     terminal,
                     isolation};
}

/*
 * Only a session leader can have a controlling terminal. A process group of its own also keeps the payload's "kill 0"
 * from reaching the reaper.
 */
static bool lead_own_group(void)
{
    return getsid(0) == getpid() || setsid() >= 0;
}

static bool take_streams(const Payload *payload)
{
    const Command *command = payload->command;
    int terminal = command->has_terminal ? command->streams[0] : payload->terminal;
    const int *streams = terminal < 0 ? command->streams : (int[]){terminal, terminal, terminal};
    return ((terminal < 0 && !command->folder) || lead_own_group()) &&
           (terminal < 0 || ioctl(terminal, TIOCSCTTY, 0) == 0) && dup2(streams[0], STDIN_FILENO) >= 0 &&
           dup2(streams[1], STDOUT_FILENO) >= 0 && dup2(streams[2], STDERR_FILENO) >= 0 &&
           close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0 &&
           (!command->has_driver || dup2(command->driver, DRIVER_FD) >= 0);
}

static bool unblock_signals(void)
{
    sigset_t none;
    return sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

/*
 * Without namespaces, the gate can read paths from our memory only if we are dumpable. With namespaces we must stay
 * undumpable, or another command could change the mode of jailexec's binary through our /proc/PID/exe.
 */
static bool show_memory_to_gate(const Payload *payload)
{
    return payload->isolation == ISOLATION_NAMESPACES || prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0;
}

/*
 * A file operation has no exec to close init's descriptors. They must be closed before the process becomes dumpable,
 * which lets others look into it.
 */
static _Noreturn void operate(const Payload *payload)
{
    StringList argv = payload->command->argv;
    if (payload->command->has_umask)
        umask(payload->command->umask);
    if (take_streams(payload) && close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && show_memory_to_gate(payload) &&
        unblock_signals())
        perform_file_operation(payload->command->operation, argv.items[argv.count - 1]);
    _exit(errno);
}

void payload_execute(Payload *payload)
{
    if (payload->command->operation)
        operate(payload);
    errno = ENOENT;
    if (payload->program && take_streams(payload) && unblock_signals())
        execve(payload->program, payload->argv, payload->environment);
    payload->failure = errno;
}

/* The child shares our memory until the exec, so it can leave errno in `payload` if that fails. */
static int execute(void *payload)
{
    payload_execute(payload);
    return EXIT_FAILURE;
}

pid_t payload_spawn(Payload *payload)
{
    static alignas(16) char stack[16384];
    pid_t first = payload->command->operation
                      ? fork()
                      : clone(execute, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, payload);
    if (first == 0)
        operate(payload);
    payload->failure = first < 0 ? errno : payload->failure;
    return first;
}
