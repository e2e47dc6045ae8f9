/* PID 1 of the jail. */
#include "base/fd.h"
#include "base/units.h"
#include "jail/filter.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTORS_MAX = 4096, PENDING_SIGNALS_MAX = 1024, SUPERVISOR_GRACE_SECONDS = 2 };

static void report(const Inside *inside, const JailEvent *event, const int *fds, size_t count)
{
    if (!send_with_fds(inside->control, (Text){(const char *)event, sizeof *event}, fds, count))
        _exit(EXIT_JAILEXEC_FAILED);
}

static bool keep_only_own_descriptors(Inside *inside, Error *error)
{
    size_t sources = inside->plan->mounts.count + 1;
    int *keep = arena_alloc(inside->arena, sources + 4, sizeof *keep);
    memcpy(keep, inside->sources, sources * sizeof *keep);
    keep[sources] = inside->control;
    for (int stream = 0; stream < 3; stream++) {
        if (dup2(inside->streams[stream], stream) < 0)
            return fail_errno(error, "cannot connect the payload's streams");
        keep[sources + 1 + (size_t)stream] = stream;
    }
    return close_all_but(keep, sources + 4) || fail(error, "cannot close descriptors (%m); use Linux 5.19 or later");
}

static bool set_up_host_names(const JailPlan *plan, Error *error)
{
    static const char name[] = "jail";
    if (sethostname(name, strlen(name)) != 0 || setdomainname("", 0) != 0)
        return fail_errno(error, "cannot name the jail's host");
    if (!plan->has_loopback)
        return true;
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    SCOPED_FD handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return (handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0) || fail_errno(error, "cannot bring up loopback");
}

static bool lower_limit(__rlimit_resource_t resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, value);
    return setrlimit(resource, &limit) == 0;
}

/* Starting from the core that the kernel chose for us spreads jails over the machine. */
static bool keep_cores(unsigned wanted)
{
    cpu_set_t allowed;
    cpu_set_t chosen;
    int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return false;
    CPU_ZERO(&chosen);
    for (size_t step = 0; step < CPU_SETSIZE && wanted; step++) {
        size_t core = ((size_t)current + step) % CPU_SETSIZE;
        if (CPU_ISSET(core, &allowed)) {
            CPU_SET(core, &chosen);
            wanted--;
        }
    }
    return sched_setaffinity(0, sizeof chosen, &chosen) == 0;
}

/* The supervisor enforces the limits. These only bound what can happen between two of its looks. */
static bool set_limits(const JailPlan *plan, Error *error)
{
    return (lower_limit(RLIMIT_CPU, (rlim_t)ceil(plan->cpu_seconds) + 1) &&
            lower_limit(RLIMIT_FSIZE, plan->scratch_bytes) && lower_limit(RLIMIT_NPROC, plan->tasks) &&
            lower_limit(RLIMIT_NOFILE, DESCRIPTORS_MAX) && lower_limit(RLIMIT_SIGPENDING, PENDING_SIGNALS_MAX) &&
            lower_limit(RLIMIT_CORE, 0) && lower_limit(RLIMIT_RTPRIO, 0) && lower_limit(RLIMIT_NICE, 0) &&
            keep_cores(plan->cores)) ||
           fail_errno(error, "cannot set the jail's limits");
}

/*
 * A change of user clears the death signal, so this comes after it. If the supervisor died before, no command will
 * come. Being undumpable keeps the payload out of our memory, which is a copy of the supervisor's.
 */
static bool detach_from_caller(Error *error)
{
    return (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 &&
            setsid() >= 0) ||
           fail_errno(error, "cannot detach the jail from the caller");
}

static bool reset_signals(Error *error)
{
    sigset_t none;
    sigemptyset(&none);
    /* EINVAL is for the signals that cannot be changed, or that libc keeps. */
    for (int number = 1; number < NSIG; number++)
        if (signal(number, SIG_DFL) == SIG_ERR && errno != EINVAL)
            return fail_errno(error, "cannot reset signal %d", number);
    return sigprocmask(SIG_SETMASK, &none, NULL) == 0 || fail_errno(error, "cannot unblock signals");
}

static bool await_ids(const Inside *inside, Error *error)
{
    char go = 0;
    return read_exactly(inside->control, &go, 1) || fail_errno(error, "the supervisor is gone");
}

static bool build_jail(Inside *inside, Error *error)
{
    const JailPlan *plan = inside->plan;
    return keep_only_own_descriptors(inside, error) && reset_signals(error) && await_ids(inside, error) &&
           (plan->host.is_root || open_sources(inside, NULL, error)) && become_jail_user(plan, error) &&
           detach_from_caller(error) && landlock_begin(inside, error) && build_root(inside, error) &&
           set_up_host_names(plan, error) && set_limits(plan, error) && drop_capabilities(error) &&
           landlock_enter(inside, error) && enter_jail_filter(&inside->handles[HANDLE_LISTENER], error);
}

typedef struct {
    char **argv;
    char **environment;
} Launch;

/* A memfd holds the arguments, then the variables, each ending in NUL. The message is the count of arguments. */
static bool receive_launch(const Inside *inside, Launch *launch)
{
    size_t arguments = 0;
    SCOPED_FD strings = -1;
    Text rest;
    if (receive_with_fds(inside->control, &arguments, sizeof arguments, &strings, 1) != sizeof arguments ||
        lseek(strings, 0, SEEK_SET) != 0 || !read_all(inside->arena, strings, SIZE_MAX, &rest))
        return false;
    StringList all = {0};
    for (; rest.length; rest = text_after(rest, strlen(rest.start) + 1)) {
        LIST_ADD(inside->arena, &all, rest.start);
        if (all.count == arguments)
            LIST_ADD(inside->arena, &all, NULL);
    }
    LIST_ADD(inside->arena, &all, NULL);
    *launch = (Launch){(char **)all.items, (char **)all.items + arguments + 1};
    return true;
}

/* The search is done here so that there is exactly one execve, which the supervisor knows for ours. */
static const char *find_program(Arena *arena, const Launch *launch)
{
    const char *name = launch->argv[0];
    environ = launch->environment;
    const char *search_path = getenv("PATH");
    if (strchr(name, '/') || !search_path)
        return name;
    StringList folders = list_split(arena, search_path, ":");
    FOR_EACH (folder, folders) {
        const char *path = arena_format(arena, "%s/%s", *folder, name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static pid_t start_payload(const Inside *inside, const Launch *launch)
{
    const char *program = find_program(inside->arena, launch);
    pid_t payload = program ? fork() : -1;
    if (payload == 0)
        execve(program, launch->argv, launch->environment);
    if (payload <= 0) {
        report(inside, &(JailEvent){.kind = EVENT_NOT_STARTED, .number = program ? errno : ENOENT}, NULL, 0);
        _exit(EXIT_JAILEXEC_FAILED);
    }
    return payload;
}

static void end_jail(int signal_number, siginfo_t *origin, void *context)
{
    (void)signal_number;
    (void)context;
    if (origin->si_code == SI_KERNEL)
        _exit(EXIT_TIMED_OUT);
}

/* The supervisor keeps the time. This is for when it cannot, as after Ctrl-Z. */
static bool set_last_alarm(double lifetime)
{
    if (sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = end_jail, .sa_flags = SA_SIGINFO}, NULL) != 0)
        return false;
    alarm((unsigned)ceil(lifetime) + SUPERVISOR_GRACE_SECONDS);
    return true;
}

static void reap_until_exit(const Inside *inside, pid_t payload)
{
    JailEvent event = {.kind = EVENT_EXITED};
    pid_t reaped = 0;
    while (reaped != payload)
        if ((reaped = (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, &event.number, __WALL))) < 0)
            _exit(EXIT_JAILEXEC_FAILED);
    while ((reaped = waitpid(-1, NULL, __WALL | WNOHANG)) > 0)
        continue;
    event.others_remain = reaped == 0;

    struct rusage usage;
    if (getrusage(RUSAGE_CHILDREN, &usage) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    event.cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                        (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    event.largest_process_bytes = (uint64_t)usage.ru_maxrss * KIB;
    report(inside, &event, NULL, 0);
}

_Noreturn void run_init(Inside *inside)
{
    JailEvent event = {.kind = EVENT_FAILED};
    if (!build_jail(inside, &event.error)) {
        report(inside, &event, NULL, 0);
        _exit(EXIT_JAILEXEC_FAILED);
    }
    event = (JailEvent){.kind = EVENT_READY, .number = inside->landlock_version};
    report(inside, &event, inside->handles, HANDLE_COUNT - (inside->handles[HANDLE_LISTENER] < 0));

    Launch launch;
    if (!close_all_but((int[]){0, 1, 2, inside->control}, 4) || !receive_launch(inside, &launch))
        _exit(EXIT_JAILEXEC_FAILED);
    pid_t payload = start_payload(inside, &launch);
    if (!close_all_but(&inside->control, 1) || !set_last_alarm(inside->plan->lifetime))
        _exit(EXIT_JAILEXEC_FAILED);
    reap_until_exit(inside, payload);
    while (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) > 0)
        continue;
    _exit(0);
}
