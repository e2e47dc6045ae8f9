/*
 * init without namespaces. It stays outside the payload's Landlock domain, adopts every orphan, and kills them all
 * when the supervisor lets go of the control socket, even by dying. Its child confines itself and becomes the payload.
 */
#include "base/fd.h"
#include "base/units.h"
#include "jail/filter.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool adopt_orphans(Error *error)
{
    if (access(CHILDREN, R_OK) != 0)
        return fail(error, "cannot read " CHILDREN " (%m); mount /proc, on a kernel with CONFIG_PROC_CHILDREN");
    return (setsid() >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0) ||
           fail_errno(error, "cannot adopt the payload's orphans");
}

/* git asks whether its settings exist before it opens them, so they cannot be made up at the gate. */
static bool fill_scratch(Inside *inside, Error *error)
{
    const JailPlan *plan = inside->plan;
    int scratch = inside->handles[HANDLE_SCRATCH] = open(plan->scratch_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    FOR_EACH (mount, plan->mounts) {
        SCOPED_FD file = equal(mount->target, GIT_SETTINGS)
                             ? openat(scratch, SCRATCH_GIT_SETTINGS, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                             : -1;
        if ((mount->kind == MOUNT_SCRATCH && mkdirat(scratch, mount->source, 0700) != 0 && errno != EEXIST) ||
            (equal(mount->target, GIT_SETTINGS) && !write_all(file, mount->content)))
            return fail_errno(error, "cannot prepare the scratch space %s", plan->scratch_folder);
    }
    inside->handles[HANDLE_ROOT] = open("/", O_PATH | O_CLOEXEC);
    inside->handles[HANDLE_PROCESSES] = open("/proc", O_PATH | O_CLOEXEC);
    return (inside->handles[HANDLE_ROOT] >= 0 && inside->handles[HANDLE_PROCESSES] >= 0) ||
           fail_errno(error, "cannot open / and /proc");
}

/* Root cannot take the owner's id here, as the supervisor could then no longer read the payload's calls. */
static bool needs_owners_rights(const JailPlan *plan)
{
    struct stat status;
    FOR_EACH (mount, plan->mounts)
        if (geteuid() == 0 && mount->as_owner && stat(mount->source, &status) == 0 && status.st_uid != 0)
            return true;
    return false;
}

static bool confine(Inside *inside, Error *error)
{
    int *listener = &inside->handles[HANDLE_LISTENER];
    if (inside->plan->isolation == ISOLATION_NONE)
        return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ||
                fail_errno(error, "cannot give up gaining privileges")) &&
               enter_jail_filter(FILTER_OPEN, listener, error);
    return landlock_begin(inside, error) && grant_paths(inside, error) && open_host_relay(inside, error) &&
           drop_capabilities(needs_owners_rights(inside->plan) ? CAPABILITY(CAP_DAC_OVERRIDE) : 0, error) &&
           landlock_enter(inside, error) &&
           enter_jail_filter(inside->landlock_version < LANDLOCK_GUARDS_SOCKETS ? FILTER_SHARED_OLD : FILTER_SHARED,
                             listener, error);
}

static bool enter_start(const Inside *inside, Error *error)
{
    const char *start = plan_real_path(inside->arena, inside->plan, inside->plan->start);
    return (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && chdir(start) == 0) ||
           fail_errno(error, "cannot start in %s", start);
}

static _Noreturn void become_payload(Inside *inside, int unstarted)
{
    JailEvent event = {.kind = EVENT_FAILED};
    Error *error = &event.error;
    StringList argv;
    StringList environment;
    if (reset_signals(error) && volunteer_for_oom(error) && fill_scratch(inside, error) && enter_start(inside, error) &&
        keep_cores(inside, error) && merge_output(inside->plan, error) && set_limits(inside->plan, error) &&
        confine(inside, error)) {
        report_ready(inside);
        if (!close_all_but((int[]){0, 1, 2, inside->control, unstarted}, 5) ||
            !receive_command(inside, &argv, &environment))
            _exit(EXIT_JAILEXEC_FAILED);
        environ = (char **)environment.items;
        const char *program = find_program(inside->arena, argv.items[0]);
        if (program)
            execv(program, (char **)argv.items);
        event = (JailEvent){.kind = EVENT_NOT_STARTED, .number = program ? errno : ENOENT};
    }
    report(inside, &event, NULL, 0);
    _exit(EXIT_JAILEXEC_FAILED);
}

static bool is_any(pid_t child)
{
    return child > 0;
}

static _Noreturn void end_all(void)
{
    /* The list of children can miss one that is just being adopted. */
    while (end_children(is_any) || (waitpid(-1, NULL, __WALL | WNOHANG) >= 0 && poll(NULL, 0, 1) <= 0))
        continue;
    _exit(0);
}

/* Returns false when no child is left. */
static bool reap(const Inside *inside, pid_t payload)
{
    int status = 0;
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, &status, __WALL | WNOHANG)) > 0) {
        JailEvent event = reaped == payload ? exit_event(status) : (JailEvent){0};
        if (reaped == payload && !send_with_fds(inside->control, (Text){(const char *)&event, sizeof event}, NULL, 0))
            return false;
    }
    return reaped == 0;
}

/* `unstarted` ends when the payload starts. The supervisor keeps the time; ours is for when it cannot, as after
 * SIGSTOP. */
static void keep_watch(const Inside *inside, pid_t payload, int unstarted)
{
    enum { POLL_CONTROL, POLL_DEATHS, POLL_START };
    sigset_t deaths;
    struct signalfd_siginfo death;
    if (sigemptyset(&deaths) != 0 || sigaddset(&deaths, SIGCHLD) != 0 ||
        !close_all_but((int[]){inside->control, unstarted}, 2))
        return;
    struct pollfd events[] = {{inside->control, POLLRDHUP}, {signalfd(-1, &deaths, 0), POLLIN}, {unstarted, POLLIN}};
    double deadline = INFINITY;
    while (events[POLL_DEATHS].fd >= 0 && poll(events, COUNT_OF(events), milliseconds_until(deadline)) > 0 &&
           !events[POLL_CONTROL].revents) {
        if (events[POLL_START].revents) {
            events[POLL_START].fd = -1;
            deadline = monotonic_now() + inside->plan->lifetime + SUPERVISOR_GRACE_SECONDS;
        }
        if (events[POLL_DEATHS].revents &&
            !(read_exactly(events[POLL_DEATHS].fd, &death, sizeof death) && reap(inside, payload)))
            return;
    }
}

_Noreturn void run_warden(Inside *inside)
{
    JailEvent event = {.kind = EVENT_FAILED};
    sigset_t all;
    int unstarted[2] = {-1, -1};
    if (sigfillset(&all) != 0 || sigprocmask(SIG_SETMASK, &all, NULL) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    bool is_planned = keep_only_own_descriptors(inside, &event.error) && adopt_orphans(&event.error) &&
                      receive_plan(inside, &event.error);
    pid_t payload = is_planned && pipe2(unstarted, O_CLOEXEC) == 0 ? fork() : -1;
    if (payload == 0)
        become_payload(inside, unstarted[1]);
    if (payload < 0) {
        if (is_planned)
            error_set_errno(&event.error, "cannot start the payload");
        report(inside, &event, NULL, 0);
    } else {
        keep_watch(inside, payload, unstarted[0]);
    }
    end_all();
}
