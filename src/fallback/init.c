#include "fallback/init.h"

#include "base/fd.h"
#include "base/units.h"
#include "fallback/supervisor.h"
#include "jail/cgroup.h"
#include "jail/filter.h"
#include "jail/network.h"
#include "jail/orphans.h"
#include "jail/payload.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A session's limits are set once, and during its life the caller may start an editor, a browser and more sessions. */
enum { CALLERS_LATER_TASKS = 8192 };

Capabilities payloads_capabilities(const JailPlan *plan)
{
    struct stat status;
    FOR_EACH (mount, plan->mounts)
        if (geteuid() == 0 && mount->as_owner && stat(mount->source, &status) == 0 && status.st_uid != 0)
            return CAPABILITY(CAP_DAC_OVERRIDE);
    return 0;
}

/* RLIMIT_NPROC also counts the caller's other tasks. The host's total is an upper bound for those. */
static uint64_t tasks_elsewhere(Arena *arena)
{
    Text load;
    const char *total = read_file(arena, AT_FDCWD, "/proc/loadavg", KIB, &load) ? strchr(load.start, '/') : NULL;
    return total ? 2 * strtoul(total + 1, NULL, 10) : RLIM_INFINITY / 2;
}

static bool confine(Init *init, Error *error)
{
    int *listener = &init->handles[HANDLE_LISTENER];
    if (init->ruleset.fd < 0)
        return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ||
                fail_errno(error, "cannot give up gaining privileges")) &&
               enter_jail_filter(FORBIDS_NOTHING, false, listener, error);
    return ruleset_enter(&init->ruleset, error) &&
           enter_jail_filter(init_filter_traits(init) | SHARES_HOST, init->plan->has_extra_calls, listener, error);
}

static _Noreturn void become_payload(Init *init, Arena *arena, const Command *command)
{
    JailEvent event = {JAIL_FAILED};
    Error *error = &event.error;
    if (((setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0) ||
         fail_errno(error, "cannot detach the payload")) &&
        keep_cores(init->plan->cores, error) && set_limits(init->plan, tasks_elsewhere(arena), error) &&
        confine(init, error)) {
        init_report_ready(init);
        Payload payload = payload_prepare(arena, command, init->terminal, init->plan->isolation);
        payload_execute(&payload);
        event = (JailEvent){JAIL_NOT_STARTED, payload.failure};
    }
    send_event(&init->front, &event);
    _exit(EXIT_JAILEXEC_FAILED);
}

static pid_t start_command(Init *init, Arena *arena, const Command *command)
{
    JailEvent event = {JAIL_FAILED};
    pid_t first = fork();
    if (first == 0)
        become_payload(init, arena, command);
    if (first < 0) {
        error_set_errno(&event.error, "cannot start the payload");
        send_event(&init->front, &event);
    }
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++)
        fd_close(&init->handles[handle]);
    return first;
}

static bool is_any(pid_t child)
{
    return child > 0;
}

/* The list of children can miss one that is just being adopted. */
static void kill_all(void)
{
    while (end_children(is_any) || (waitpid(-1, NULL, __WALL | WNOHANG) >= 0 && poll(NULL, 0, 1) <= 0))
        continue;
}

static bool adopt_orphans(Error *error)
{
    return can_end_children(error) &&
           (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0 || fail_errno(error, "cannot adopt the payload's orphans"));
}

/* The host's processes can reach this socket too, and the relay turns them away. DNS uses it as well, over TCP. */
static bool open_handles(Init *init, Error *error)
{
    int *handles = init->handles;
    if (init->plan->has_relay &&
        (!bind_relay_socket(SOCK_STREAM, 0, &handles[HANDLE_RELAY]) || listen(handles[HANDLE_RELAY], SOMAXCONN) != 0))
        return fail(
            error, "cannot listen on loopback for the jail's connections (%m); bring it up, or use --network loopback");
    return ((handles[HANDLE_ROOT] = open("/", O_PATH | O_CLOEXEC)) >= 0 &&
            (handles[HANDLE_SCRATCH] = open(init->plan->scratch_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) ||
           fail_errno(error, "cannot open the scratch space %s", init->plan->scratch_folder);
}

static bool enter_start(const Init *init, Error *error)
{
    const char *start = plan_real_path(init->arena, init->plan, init->plan->start);
    return chdir(start) == 0 ||
           fail_as(error, ERROR_NO_FOLDER, "the jail's user cannot enter %s: %m", init->plan->start);
}

_Noreturn void adopt_and_serve(Init *init)
{
    Error error;
    if (!init_detach(init, &error) || !adopt_orphans(&error) || !cgroup_enter(&init->cgroup, &error) ||
        !reset_signals(&error) || !open_handles(init, &error) || !init_open_terminal(init, &error) ||
        !enter_start(init, &error) ||
        (init->ruleset.fd >= 0 && !drop_capabilities(payloads_capabilities(init->plan), &error)))
        report_failure(&init->front, &error);
    if (init->plan->is_session)
        supervise_spawner(init, tasks_elsewhere(init->arena) + CALLERS_LATER_TASKS, kill_all);
    init->has_listener = true;
    init_serve(init, &(InitOperations){start_command, kill_all});
}
