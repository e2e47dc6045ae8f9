/* PID 1 of the jail. */
#include "base/fd.h"
#include "base/process.h"
#include "jail/filter.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool enter_namespaces(Error *error)
{
    static const char name[] = "jail";
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) != 0)
        return fail(error,
                    "cannot create the jail's namespaces (%m); allow user namespaces for jailexec in AppArmor, and see "
                    "the sysctls user.max_*_namespaces");
    return (sethostname(name, strlen(name)) == 0 && setdomainname("", 0) == 0) ||
           fail_errno(error, "cannot name the jail's host");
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

static bool prepare_jail(Inside *inside, Error *error)
{
    unsigned user = 0;
    return keep_only_own_descriptors(inside, error) && volunteer_for_oom(error) && enter_namespaces(error) &&
           landlock_begin(inside, error) && receive_user(inside, &user, error) &&
           become_jail_user(inside, user, error) && detach_from_caller(error) && set_stage(inside, error);
}

/*
 * Mounting takes as long as all the other steps, so a thread does it meanwhile. Capabilities and filters are a
 * thread's own: it keeps what init gives up, and ends before anything runs. Until then the arena is its alone.
 */
typedef struct {
    Inside inside;
    Error error;
    pthread_t thread;
    sem_t has_moved;
    bool has_built;
} Mounter;

static bool open_mount_namespace(Inside *inside, Error *error)
{
    int *handles = inside->handles;
    handles[HANDLE_MOUNTS] =
        inside->plan->lends_overlay ? openat(handles[HANDLE_PROCESSES], "self/ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    return !inside->plan->lends_overlay || handles[HANDLE_MOUNTS] >= 0 ||
           fail_errno(error, "cannot open the jail's mount namespace");
}

static void *mount_all(void *context)
{
    Mounter *mounter = context;
    Inside *inside = &mounter->inside;
    Error *error = &mounter->error;
    mounter->has_built = build_root(inside, error) && open_mount_namespace(inside, error);
    /* This must come after init's own move, and init's filter would ignore the call. */
    mounter->has_built =
        mounter->has_built &&
        (TEMP_FAILURE_RETRY(sem_wait(&mounter->has_moved)) == 0 || fail_errno(error, "cannot wait for init")) &&
        keep_cores(inside, error);
    return NULL;
}

static bool start_mounter(const Inside *inside, Mounter *mounter, Error *error)
{
    mounter->inside = *inside;
    cpu_set_t callers;
    CPU_ZERO(&callers);
    CPU_SET((size_t)inside->plan->callers_core, &callers);
    /* The mounter keeps the core that we have had. */
    return (sem_init(&mounter->has_moved, 0, 0) == 0 &&
            (errno = pthread_create(&mounter->thread, NULL, mount_all, mounter)) == 0 &&
            (!chooses_cores() || inside->plan->caller_is_busy || sched_setaffinity(0, sizeof callers, &callers) == 0) &&
            sem_post(&mounter->has_moved) == 0) ||
           fail_errno(error, "cannot start building the jail");
}

static bool await_mounter(Inside *inside, const Mounter *mounter, Error *error)
{
    errno = pthread_join(mounter->thread, NULL);
    if (errno)
        return fail_errno(error, "cannot wait for the jail's mounts");
    inside->plan = mounter->inside.plan;
    inside->handles[HANDLE_SCRATCH] = mounter->inside.handles[HANDLE_SCRATCH];
    inside->handles[HANDLE_MOUNTS] = mounter->inside.handles[HANDLE_MOUNTS];
    return mounter->has_built || fail(error, "%s", mounter->error.message);
}

/* Landlock comes last, as its rules name the mounts. The filter allows that call, and those for the limits. */
static bool build_jail(Inside *inside, Error *error)
{
    static Mounter mounter;
    return start_mounter(inside, &mounter, error) && reset_signals(error) && set_up_network(inside, error) &&
           drop_capabilities(0, error) &&
           enter_jail_filter(inside->landlock_version < LANDLOCK_GUARDS_SOCKETS ? FILTER_OWN_OLD : FILTER_OWN,
                             &inside->handles[HANDLE_LISTENER], error) &&
           await_mounter(inside, &mounter, error) && merge_output(inside->plan, error) &&
           set_limits(inside->plan, error) && landlock_enter(inside, error);
}

typedef struct {
    const char *program;
    char **argv;
    int failure;
} Start;

/* It shares our memory until the exec, and so can tell us why that failed. */
static int execute(void *argument)
{
    Start *start = argument;
    execv(start->program, start->argv);
    start->failure = errno;
    return EXIT_FAILURE;
}

static pid_t start_payload(const Inside *inside, StringList argv, StringList environment)
{
    environ = (char **)environment.items;
    const char *program = find_program(inside->arena, argv.items[0]);
    static alignas(16) char stack[16384];
    Start start = {program, (char **)argv.items, program ? 0 : ENOENT};
    pid_t payload = program ? clone(execute, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &start) : 0;
    int cause = payload < 0 ? errno : start.failure;
    if (cause) {
        report(inside, &(JailEvent){.kind = EVENT_NOT_STARTED, .number = cause}, NULL, 0);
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

/* The supervisor keeps the time. This is for when it cannot, as after SIGSTOP. */
static bool set_last_alarm(double lifetime)
{
    if (sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = end_jail, .sa_flags = SA_SIGINFO}, NULL) != 0)
        return false;
    alarm((unsigned)ceil(lifetime) + SUPERVISOR_GRACE_SECONDS);
    return true;
}

static void reap_until_exit(const Inside *inside, pid_t payload)
{
    int status = 0;
    pid_t reaped = 0;
    while (reaped != payload)
        if ((reaped = (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL))) < 0)
            _exit(EXIT_JAILEXEC_FAILED);
    JailEvent event = exit_event(status);
    report(inside, &event, NULL, 0);
}

_Noreturn void run_init(Inside *inside)
{
    JailEvent event = {.kind = EVENT_FAILED};
    event.is_denied = !prepare_jail(inside, &event.error);
    if (event.is_denied || !receive_plan(inside, &event.error) || !build_jail(inside, &event.error))
        report_failure(inside, &event);
    report_ready(inside);

    StringList argv;
    StringList environment;
    if (!close_all_but((int[]){0, 1, 2, inside->control}, 4) || !receive_command(inside, &argv, &environment) ||
        (inside->handles[HANDLE_LISTENER] < 0 && !receive_go_ahead(inside)))
        _exit(EXIT_JAILEXEC_FAILED);
    pid_t payload = start_payload(inside, argv, environment);
    if (!close_all_but(&inside->control, 1) || !set_last_alarm(inside->plan->lifetime))
        _exit(EXIT_JAILEXEC_FAILED);
    reap_until_exit(inside, payload);
    while (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) > 0)
        continue;
    _exit(0);
}
