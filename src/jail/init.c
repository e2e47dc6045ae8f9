/* PID 1 of the jail. */
#include "base/fd.h"
#include "base/process.h"
#include "jail/filter.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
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

/* Shared with the builder, whose descriptors are ours too. */
typedef struct {
    Inside inside;
    Error error;
    pid_t builder;
} Building;

/* Mounting takes as long as all the other steps, so a child does it meanwhile. It ends before anything runs. */
static bool start_builder(const Inside *inside, Building **building, Error *error)
{
    Building *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_errno(error, "cannot start building the jail");
    *shared = (Building){*inside, {"the jail's builder was killed"}};
    pid_t builder = (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_FS | SIGCHLD, NULL, NULL, NULL, NULL);
    if (builder == 0)
        _exit(build_root(&shared->inside, &shared->error) ? EXIT_SUCCESS : EXIT_FAILURE);
    shared->builder = builder;
    *building = shared;
    return builder > 0 || fail_errno(error, "cannot start building the jail");
}

static bool await_builder(Inside *inside, const Building *building, Error *error)
{
    if (await_child(building->builder) != 0)
        return fail(error, "%s", building->error.message);
    inside->handles[HANDLE_SCRATCH] = building->inside.handles[HANDLE_SCRATCH];
    return true;
}

static bool prepare_jail(Inside *inside, Error *error)
{
    unsigned user = 0;
    return keep_only_own_descriptors(inside, error) && reset_signals(error) && volunteer_for_oom(error) &&
           enter_namespaces(error) && landlock_begin(inside, error) && receive_user(inside, &user, error) &&
           become_jail_user(inside, user, error) && detach_from_caller(error) && set_stage(inside, error);
}

static bool open_mount_namespace(Inside *inside, Error *error)
{
    int *handles = inside->handles;
    handles[HANDLE_MOUNTS] =
        inside->plan->lends_overlay ? openat(handles[HANDLE_PROCESSES], "self/ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    return !inside->plan->lends_overlay || handles[HANDLE_MOUNTS] >= 0 ||
           fail_errno(error, "cannot open the jail's mount namespace");
}

/* Landlock comes last, as its rules name the mounts. The filter allows that one call. */
static bool build_jail(Inside *inside, Error *error)
{
    const JailPlan *plan = inside->plan;
    Building *building = NULL;
    return open_mount_namespace(inside, error) && start_builder(inside, &building, error) &&
           keep_cores(inside, error) && merge_output(plan, error) && set_up_network(inside, error) &&
           set_limits(plan, error) && drop_capabilities(false, error) &&
           enter_jail_filter(inside->landlock_version < LANDLOCK_GUARDS_SOCKETS ? FILTER_OWN_OLD : FILTER_OWN,
                             &inside->handles[HANDLE_LISTENER], error) &&
           await_builder(inside, building, error) && landlock_enter(inside, error);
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
    if (!close_all_but((int[]){0, 1, 2, inside->control}, 4) || !receive_command(inside, &argv, &environment))
        _exit(EXIT_JAILEXEC_FAILED);
    pid_t payload = start_payload(inside, argv, environment);
    if (!close_all_but(&inside->control, 1) || !set_last_alarm(inside->plan->lifetime))
        _exit(EXIT_JAILEXEC_FAILED);
    reap_until_exit(inside, payload);
    while (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) > 0)
        continue;
    _exit(0);
}
