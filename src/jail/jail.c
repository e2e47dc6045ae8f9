/* The supervisor's side of a jail. */
#include "base/fd.h"
#include "base/process.h"
#include "jail/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void close_inside(Inside *inside)
{
    fd_close(&inside->control);
    for (size_t stream = 0; stream < COUNT_OF(inside->streams); stream++)
        fd_close(&inside->streams[stream]);
}

/* The payload must own its pipes, or it could not open /dev/stdout. */
static bool connect_stream(const HostIdentity *host, bool is_input, int *ours, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[is_input];
    *theirs = ends[!is_input];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0 && (!host->is_root || fchown(*theirs, host->uid, host->gid) == 0);
}

static bool connect_to(Jail *jail, Inside *inside)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    jail->control = ends[0];
    inside->control = ends[1];
    for (int stream = 0; stream < 3; stream++)
        if (!connect_stream(&jail->host, stream == 0, &jail->streams[stream], &inside->streams[stream]))
            return false;
    return true;
}

bool jail_prepare(Jail *jail, Isolation isolation, Error *error)
{
    SCOPED_ARENA arena = {0};
    *jail = JAIL_CLOSED;
    jail->isolation = isolation;
    jail->host = (HostIdentity){.uid = geteuid(), .gid = getegid()};
    jail->is_denied = isolation == ISOLATION_NAMESPACES && !host_identity(&jail->host, error);
    if (jail->is_denied)
        return false;
    __attribute__((cleanup(close_inside))) Inside inside = {.arena = &arena,
                                                            .isolation = isolation,
                                                            .handles = NO_HANDLES,
                                                            .host = jail->host,
                                                            .control = -1,
                                                            .streams = {-1, -1, -1}};
    if (!connect_to(jail, &inside))
        return fail_errno(error, "cannot make the jail's pipes");
    if (sched_getaffinity(0, sizeof inside.cores, &inside.cores) != 0)
        return fail_errno(error, "cannot tell which cores may be used");
    /* init makes the other namespaces itself, on another core. */
    bool has_namespaces = isolation == ISOLATION_NAMESPACES;
    pid_t init = has_namespaces
                     ? (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, NULL, NULL, NULL, NULL)
                     : fork();
    if (init == 0)
        has_namespaces ? run_init(&inside) : run_warden(&inside);
    if (init < 0 && (!has_namespaces || errno == EAGAIN || errno == ENOMEM))
        return fail_errno(error, "cannot start the jail");
    jail->is_denied = init < 0;
    if (init < 0)
        return fail(error, "cannot create namespaces (%m); allow user namespaces: see the sysctl "
                           "user.max_user_namespaces, AppArmor, and the container's seccomp profile");
    jail->init = init;
    jail->unread = fd_take(&inside.streams[0]);
    return move_aside(init) || fail_errno(error, "cannot move the jail to another core");
}

bool jail_assign_user(Arena *arena, Jail *jail, unsigned user, Error *error)
{
    if (jail->isolation != ISOLATION_NAMESPACES)
        return true;
    jail->is_denied = !map_jail_ids(arena, jail, user, error);
    return !jail->is_denied && send_user(jail, user, error);
}

bool jail_build(Arena *arena, const JailPlan *plan, int borrowed, OwnerMapping *mapping, Jail *jail, Error *error)
{
    JailPlan sent = *plan;
    sent.callers_core = sched_getcpu();
    return (sent.callers_core >= 0 || fail_errno(error, "cannot tell which core is in use")) &&
           send_plan(arena, jail, &sent, error) && send_sources(arena, plan, borrowed, mapping, jail, error);
}

static JailEvent receive_event(const Jail *jail, int *fds, size_t count)
{
    JailEvent event = {0};
    ssize_t length = receive_with_fds(jail->control, &event, sizeof event, fds, count);
    /* A reset only says that init left a message of ours unread; its own are still queued. */
    if (length < 0 && errno == ECONNRESET)
        length = receive_with_fds(jail->control, &event, sizeof event, fds, count);
    if (length != sizeof event) {
        event.kind = EVENT_GONE;
        error_set(&event.error, "lost the jail's init: %s", length < 0 ? strerror(errno) : "it ended without a report");
    }
    event.error.message[sizeof event.error.message - 1] = '\0';
    return event;
}

bool jail_await_ready(Arena *arena, Jail *jail, Error *error)
{
    int sent[HANDLE_COUNT];
    JailEvent event = receive_event(jail, sent, HANDLE_COUNT);
    for (size_t handle = 0, next = 0; event.kind == EVENT_READY && handle < HANDLE_COUNT; handle++)
        jail->handles[handle] = event.handles & SET_OF(handle) ? sent[next++] : -1;
    jail->is_denied = event.is_denied;
    if (event.kind != EVENT_READY)
        return fail(error, "%s", event.error.message);
    jail->landlock_version = event.number;
    if (jail->landlock_version < LANDLOCK_GUARDS_SOCKETS && jail->handles[HANDLE_LISTENER] < 0)
        LIST_ADD(
            arena, &jail->warnings,
            "this kernel's Landlock cannot guard socket paths: a host's Unix socket in a visible folder is reachable");
    if (jail->handles[HANDLE_LISTENER] < 0)
        LIST_ADD(arena, &jail->warnings,
                 "another seccomp listener is in place: the exec gate, the kill switches and the lists of programs and "
                 "violations are off, and the network is loopback at most");
    return true;
}

bool jail_launch(Arena *arena, const Jail *jail, StringList argv, StringList environment, Error *error)
{
    if (jail->isolation != ISOLATION_NAMESPACES && prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0)
        return fail_errno(error, "cannot stand in for the jail's warden");
    return send_command(arena, jail, argv, environment, error);
}

JailEvent jail_next_event(const Jail *jail)
{
    return receive_event(jail, NULL, 0);
}

/* A warden must live to kill the rest. It does so when its socket ends. */
static bool end_warden(const Jail *jail)
{
    int status = jail->control < 0 || shutdown(jail->control, SHUT_RDWR) == 0 ? await_child(jail->init) : -1;
    while (status > 0 && end_children(is_payloads))
        continue;
    return prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) == 0 && status >= 0;
}

/* init can be reaped only after the rest of its PID namespace is gone. */
void jail_kill(Jail *jail)
{
    if (jail->init && !(jail->isolation == ISOLATION_NAMESPACES ? end_child(jail->init) : end_warden(jail)))
        warn_user("cannot end the jail: %m");
    jail->init = 0;
}

void jail_close(Jail *jail)
{
    fd_close(&jail->control);
    fd_close(&jail->unread);
    for (size_t stream = 0; stream < COUNT_OF(jail->streams); stream++)
        fd_close(&jail->streams[stream]);
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++)
        fd_close(&jail->handles[handle]);
    jail_kill(jail);
    cgroup_remove(&jail->cgroup);
}
