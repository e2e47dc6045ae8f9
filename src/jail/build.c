#include "jail/build.h"

#include "base/fd.h"
#include "jail/capabilities.h"
#include "jail/cgroup.h"
#include "jail/filter.h"
#include "jail/identity.h"
#include "jail/mounts.h"
#include "jail/network.h"
#include "jail/orphans.h"
#include "jail/payload.h"
#include "jail/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The gate's threads have the jail's user too, and so count toward its limit. */
enum { GATE_TASKS = 3 };

/*
 * The capabilities that package managers and servers need under --root. They hold only in the jail's own namespaces,
 * and so only for files that are the caller's anyway. None of them gets past a read-only mount.
 */
#define ROOTS_CAPABILITIES (CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_NET_BIND_SERVICE))

/* The gate has made the user, PID, mount and IPC namespaces. */
static bool enter_namespaces(Error *error)
{
    static const char name[] = "jail";
    if (unshare(CLONE_NEWUTS | CLONE_NEWCGROUP) != 0)
        return fail(error, "cannot create the jail's namespaces (%m); " NAMESPACES_CURE);
    return (sethostname(name, strlen(name)) == 0 && setdomainname("", 0) == 0) ||
           fail_errno(error, "cannot name the jail's host");
}

/*
 * init becomes undumpable. That keeps the payload from init's memory and channel, and hides init in the jail's /proc.
 */
static bool prepare(Init *init, Error *error)
{
    JailOrder order;
    return init_detach(init, error) && (setsid() >= 0 || fail_errno(error, "cannot leave the gate's session")) &&
           volunteer_for_oom(error) && enter_namespaces(error) && ruleset_create(&init->ruleset, false, error) &&
           receive_order(&init->front, init->arena, JAIL_USER, &order, error) &&
           become_jail_user(&init->host, order.user, error) &&
           (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 || fail_errno(error, "cannot hide the jail's init")) &&
           set_stage(init, error);
}

/*
 * Mounting takes as long as all the other steps together, so a thread does it in parallel. Capabilities and seccomp
 * filters belong to a thread. The mounter therefore keeps the rights that init gives up, and it ends before the payload
 * starts. Until then, only the mounter may use the arena and the channel.
 */
typedef struct {
    Init init;
    Error error;
    pthread_t thread;
    bool has_built;
} Mounter;

/* The cores are set in this thread, as init's filter makes sched_setaffinity do nothing. */
static void *mount_all(void *context)
{
    Mounter *mounter = context;
    Init *init = &mounter->init;
    mounter->has_built = build_root(init, &mounter->error) && init_open_terminal(init, &mounter->error) &&
                         cgroup_enter(&init->cgroup, &mounter->error) && keep_cores(init->plan->cores, &mounter->error);
    return NULL;
}

/* The scheduler tends to leave a new thread on its parent's core, where the two would only take turns. */
static int avoid_our_core(pthread_attr_t *attributes)
{
    cpu_set_t others;
    int ours = sched_getcpu();
    if (ours < 0 || sched_getaffinity(0, sizeof others, &others) != 0)
        return errno;
    CPU_CLR((size_t)ours, &others);
    return CPU_COUNT(&others) ? pthread_attr_setaffinity_np(attributes, sizeof others, &others) : 0;
}

static bool start_mounter(const Init *init, Mounter *mounter, Error *error)
{
    pthread_attr_t attributes;
    mounter->init = *init;
    return (!(errno = pthread_attr_init(&attributes)) &&
            (init->plan->is_frame || !(errno = avoid_our_core(&attributes))) &&
            !(errno = pthread_create(&mounter->thread, &attributes, mount_all, mounter))) ||
           fail_errno(error, "cannot start building the jail");
}

static bool await_mounter(Init *init, const Mounter *mounter, Error *error)
{
    errno = pthread_join(mounter->thread, NULL);
    if (errno)
        return fail_errno(error, "cannot wait for the jail's mounts");
    init->plan = mounter->init.plan;
    init->handles[HANDLE_ROOT] = mounter->init.handles[HANDLE_ROOT];
    init->handles[HANDLE_SCRATCH] = mounter->init.handles[HANDLE_SCRATCH];
    init->handles[HANDLE_MOUNTS] = mounter->init.handles[HANDLE_MOUNTS];
    init->handles[HANDLE_TERMINAL] = mounter->init.handles[HANDLE_TERMINAL];
    init->handles[HANDLE_OVERLAY] = mounter->init.handles[HANDLE_OVERLAY];
    init->terminal = mounter->init.terminal;
    if (!mounter->has_built)
        *error = mounter->error;
    return mounter->has_built;
}

/* The network namespace is the slowest to create, and no mount depends on it, so it is made while the mounter works. */
static bool enter_network(Init *init, int settings, Error *error)
{
    return (unshare(CLONE_NEWNET) == 0 ||
            fail_as(error, ERROR_NO_NAMESPACES, "cannot create the jail's namespaces (%m); " NAMESPACES_CURE)) &&
           set_up_network(init->plan, settings, &init->handles[HANDLE_STUB], &init->handles[HANDLE_RELAY], error);
}

/*
 * Landlock comes last, because its rules name the mounts. The seccomp filter is in force by then, and allows the calls
 * for Landlock and for the limits.
 */
static bool build(Init *init, Error *error)
{
    static Mounter mounter;
    /* Opened first, as the mounter takes the host's /proc away. */
    SCOPED_FD settings = open("/proc/sys", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return start_mounter(init, &mounter, error) && reset_signals(error) && enter_network(init, settings, error) &&
           drop_capabilities(init->plan->is_root ? ROOTS_CAPABILITIES : 0, error) &&
           (init->plan->is_session || enter_jail_filter(init_filter_traits(init), init->plan->has_extra_calls,
                                                        &init->handles[HANDLE_LISTENER], error)) &&
           await_mounter(init, &mounter, error) && set_limits(init->plan, GATE_TASKS, error) &&
           ruleset_enter(&init->ruleset, error);
}

static pid_t start_command(Init *init, Arena *arena, const Command *command)
{
    init_report_ready(init);
    if (!init->has_listener && !receive_order(&init->front, arena, JAIL_GO, &(JailOrder){0}, &(Error){0}))
        return -1;
    Payload payload = payload_prepare(arena, command, init->terminal, init->plan->isolation);
    pid_t first = payload_spawn(&payload);
    if (payload.failure)
        send_event(&init->front, &(JailEvent){JAIL_NOT_STARTED, payload.failure});
    return first;
}

/* For PID 1, kill(-1) reaches every other process of the namespace. The kernel lets no fork slip past it. */
static void kill_all(void)
{
    if (kill(-1, SIGKILL) != 0 && errno != ESRCH)
        _exit(EXIT_JAILEXEC_FAILED);
    while (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) > 0)
        continue;
}

static void end_own_strays(void)
{
    while (end_children(is_stray))
        continue;
}

_Noreturn void build_and_serve(Init *init)
{
    Error error;
    if (!prepare(init, &error)) {
        error.code = ERROR_NO_NAMESPACES;
        report_failure(&init->front, &error);
    }
    if (!init_receive_plan(init, &error) || !build(init, &error) ||
        (init->plan->is_session && !can_end_children(&error)))
        report_failure(&init->front, &error);
    if (init->plan->is_session)
        spawner_serve(init, &(Spawning){.end_strays = end_own_strays});
    init->has_listener = init->handles[HANDLE_LISTENER] >= 0;
    init_serve(init, &(InitOperations){start_command, kill_all, .signals_all = true});
}
