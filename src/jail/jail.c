#include "jail/jail.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"
#include "jail/landlock.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define BUILDING_SECONDS 120
#define CANCELLATION_INTERVAL 0.1

enum { EVENT_BYTES_MAX = 4096 };

bool jail_send(const Channel *channel, const JailOrder *order, Error *error)
{
    return channel_send(channel, code_jail_order, order) || errno == EPIPE || role_lost("jail", error);
}

/* A mount can take long, as on a network's file system. A signal that cancels the run ends the wait sooner. */
static bool await_event(const Channel *channel)
{
    double deadline = monotonic_now() + BUILDING_SECONDS;
    while (!channel_has_message(channel, monotonic_now() + CANCELLATION_INTERVAL))
        if (errno != ETIMEDOUT || cancelling_signal() || monotonic_now() >= deadline)
            return false;
    return true;
}

static bool receive_event(const Channel *channel, const char *sender, JailEvent *event, Error *error)
{
    SCOPED_ARENA arena = {0};
    *event = (JailEvent){.handles = NO_HANDLES};
    if (!await_event(channel) || !channel_receive(channel, &arena, code_jail_event, event))
        return role_lost(sender, error);
    if (event->kind == JAIL_FAILED)
        *error = event->error;
    return event->kind != JAIL_FAILED;
}

bool jail_open(Jail *jail, const JailOperations *operations, const Role *gate, Error *error)
{
    SCOPED_FD inits = -1;
    *jail = JAIL_CLOSED;
    jail->host = (HostIdentity){.uid = geteuid(), .gid = getegid()};
    if (operations->identify && !operations->identify(&jail->host, error))
        return false;
    if (!role_start(gate, operations->namespaces, &jail->gate))
        return !operations->namespaces || errno == EAGAIN || errno == ENOMEM || errno == EMFILE
                   ? fail_errno(error, "cannot start the jail")
                   : fail_as(error, ERROR_NO_NAMESPACES,
                             "cannot create namespaces (%m); allow user namespaces: see the sysctl "
                             "user.max_user_namespaces, AppArmor, and the container's seccomp profile");
    jail->operations = operations;
    jail->is_empty = true;
    jail->init = (Channel){-1, EVENT_BYTES_MAX, jail->gate.channel.patience};
    return (channel_pair(&jail->init.socket, &inits) || fail_errno(error, "cannot make the jail's socket")) &&
           jail_send(&jail->gate.channel, &(JailOrder){JAIL_OPEN, inits, jail->host}, error);
}

bool jail_assign_user(Jail *jail, unsigned user, Error *error)
{
    return !jail->operations->assign_user || jail->operations->assign_user(jail, user, error);
}

bool jail_build(Arena *arena, Jail *jail, const Building *building, Error *error)
{
    assert(!jail->last_process);
    return jail->operations->build(arena, jail, building, error);
}

static void close_handles(int *handles)
{
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++)
        fd_close(&handles[handle]);
}

bool jail_await_gate(Jail *jail, Error *error)
{
    JailEvent event;
    if (!receive_event(&jail->gate.channel, "gate", &event, error))
        return false;
    close_handles(event.handles);
    errno = EBADMSG;
    jail->is_gate_ready = (event.kind == JAIL_READY && event.number > 0) || role_lost("gate", error);
    if (jail->is_gate_ready && !jail->last_process)
        jail->last_process = event.number;
    return jail->is_gate_ready;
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

static void close_streams(Jail *jail)
{
    fd_close(&jail->unread);
    for (size_t stream = 0; stream < COUNT_OF(jail->streams); stream++)
        fd_close(&jail->streams[stream]);
}

static bool expect_processes(Jail *jail, Error *error)
{
    jail->is_empty = false;
    return !jail->operations->prepare_command || jail->operations->prepare_command(error);
}

bool jail_host_session(Jail *jail, Error *error)
{
    jail->is_session = true;
    return expect_processes(jail, error);
}

bool jail_run(Jail *jail, Command command, Piping piping, Error *error)
{
    SCOPED_FD output = -1;
    SCOPED_FD errors = -1;
    assert(jail->last_process && jail->is_empty);
    close_streams(jail);
    if (piping != NO_PIPES &&
        (!connect_stream(&jail->host, true, &jail->streams[0], &jail->unread) ||
         !connect_stream(&jail->host, false, &jail->streams[1], &output) ||
         !(piping == TWO_PIPES || connect_stream(&jail->host, false, &jail->streams[2], &errors))))
        return fail_errno(error, "cannot make the jail's pipes");
    if (!command.has_terminal)
        memcpy(command.streams, (int[]){jail->unread, output, piping == TWO_PIPES ? output : errors},
               sizeof command.streams);
    return expect_processes(jail, error) && jail_send(&jail->init, &(JailOrder){JAIL_RUN, .command = command}, error);
}

static void warn_of_foreign_listener(Arena *arena, Jail *jail)
{
    if (jail->landlock_version < LANDLOCK_GUARDS_SOCKETS)
        LIST_ADD(
            arena, &jail->warnings,
            "this kernel's Landlock cannot guard socket paths: a host's Unix socket in a visible folder is reachable");
    LIST_ADD(arena, &jail->warnings,
             "another seccomp listener is in place: the exec gate, the kill switches and the lists of programs and "
             "violations are off, and the network is loopback at most");
}

bool jail_use_terminal(Jail *jail, Error *error)
{
    int master = jail->handles[HANDLE_TERMINAL];
    errno = EBADMSG;
    return (jail->streams[0] < 0 && (jail->streams[0] = fcntl(master, F_DUPFD_CLOEXEC, 0)) >= 0 &&
            (jail->streams[1] = fcntl(master, F_DUPFD_CLOEXEC, 0)) >= 0) ||
           fail_errno(error, "cannot take the jail's terminal");
}

static bool take_handles(Jail *jail, JailEvent *event, Error *error)
{
    if (!receive_event(&jail->init, "jail's init", event, error))
        return false;
    errno = EBADMSG;
    if (event->kind != JAIL_READY)
        return role_lost("jail's init", error);
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++) {
        if (event->handles[handle] >= 0) {
            fd_close(&jail->handles[handle]);
            jail->handles[handle] = event->handles[handle];
        }
    }
    return true;
}

bool jail_await_ready(Arena *arena, Jail *jail, Error *error)
{
    JailEvent event;
    if ((!jail->is_gate_ready && !jail_await_gate(jail, error)) || !take_handles(jail, &event, error))
        return false;
    jail->landlock_version = event.number;
    if (!jail_has_gate(jail))
        warn_of_foreign_listener(arena, jail);
    return event.handles[HANDLE_TERMINAL] < 0 || jail_use_terminal(jail, error);
}

bool jail_await_reaper(Jail *jail, int *reaper, Error *error)
{
    JailEvent event;
    if (!take_handles(jail, &event, error))
        return false;
    *reaper = event.number;
    errno = EBADMSG;
    return jail_has_gate(jail) || role_lost("jail's init", error);
}

bool jail_has_gate(const Jail *jail)
{
    return jail->is_session || jail->handles[HANDLE_LISTENER] >= 0;
}

bool jail_go_ahead(const Jail *jail, Error *error)
{
    return jail_has_gate(jail) || jail_send(&jail->init, &(JailOrder){JAIL_GO}, error);
}

bool jail_next_event(Jail *jail, JailEvent *event, Error *error)
{
    bool is_received = receive_event(&jail->init, "jail's init", event, error);
    if (is_received)
        close_handles(event->handles);
    errno = EBADMSG;
    if (!is_received || event->kind == JAIL_READY)
        return is_received && role_lost("jail's init", error);
    jail->is_empty = event->kind != JAIL_NOT_STARTED && !event->others_remain;
    jail->cpu_seconds = fmax(jail->cpu_seconds, event->cpu_seconds);
    return true;
}

bool jail_end_command(const Jail *jail, Error *error)
{
    return jail_send(&jail->init, &(JailOrder){JAIL_KILL}, error);
}

/*
 * init and the gate exit when their channels close. But a gate that was taken over could stay, and write to the
 * workspace after the guarded files have been compared, so it is killed. The kill fails only for root without CAP_KILL.
 */
void jail_release(Jail *jail)
{
    assert(jail->is_empty);
    if (jail->gate.id)
        (void)kill(jail->gate.id, SIGKILL);
    fd_close(&jail->init.socket);
    fd_close(&jail->gate.channel.socket);
}

/*
 * The seccomp listener stays open during the kill. If it were closed first, a call that is waiting for the gate would
 * fail, and the payload would run on for a moment.
 */
void jail_kill(Jail *jail)
{
    if (jail->gate.id)
        jail->operations->kill(jail);
    jail->is_empty = true;
}

void jail_close(Jail *jail)
{
    if (!jail->is_empty)
        jail_kill(jail);
    close_streams(jail);
    close_handles(jail->handles);
    jail_kill(jail);
    fd_close(&jail->init.socket);
    fd_close(&jail->gate.channel.socket);
    cgroup_remove(&jail->cgroup);
    jail->operations = NULL;
}
