#include "jail/init.h"

#include "base/fd.h"
#include "base/loop.h"
#include "base/units.h"
#include "jail/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The front enforces the timeout. init does too, this much later, in case the front has been stopped. */
#define GRACE_SECONDS 2
#define RELAY_PATIENCE 1

enum { BLOCK_BYTES = 512 };

bool receive_order(const Channel *front, Arena *arena, JailOrderKind kind, JailOrder *order, Error *error)
{
    *order = (JailOrder){0};
    return (channel_receive(front, arena, code_jail_order, order) && order->kind == kind) ||
           fail(error, "an order of the front's did not reach the jail");
}

void send_event(const Channel *front, const JailEvent *event)
{
    if (!channel_send(front, code_jail_event, event))
        _exit(EXIT_JAILEXEC_FAILED);
}

/*
 * Waits for the front to close the channel before it exits. The front may still be writing our id maps, and if we were
 * gone, that failure would hide the real cause.
 */
_Noreturn void report_failure(const Channel *front, const Error *error)
{
    char ignored[4096];
    send_event(front, &(JailEvent){JAIL_FAILED, .error = *error});
    while (TEMP_FAILURE_RETRY(read(front->socket, ignored, sizeof ignored)) > 0)
        continue;
    _exit(EXIT_JAILEXEC_FAILED);
}

/* The three standard descriptors stay taken, so that no stream of a command can arrive as one of them. */
bool init_detach(const Init *init, Error *error)
{
    int kept[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, init->front.socket, init->cgroup, init->ruleset.fd};
    return (dup2(STDOUT_FILENO, STDIN_FILENO) >= 0 && close_all_but(kept, COUNT_OF(kept))) ||
           fail_errno(error, "cannot detach the jail from the caller");
}

bool init_receive_plan(Init *init, Error *error)
{
    JailOrder *order = NEW(init->arena, JailOrder);
    if (!receive_order(&init->front, init->arena, JAIL_PLAN, order, error))
        return false;
    init->plan = &order->plan;
    init->cgroup = order->fd;
    return true;
}

bool init_open_terminal(Init *init, Error *error)
{
    enum { FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC };
    int *master = &init->handles[HANDLE_TERMINAL];
    init->terminal = -1;
    return !init->plan->has_terminal ||
           ((*master = open("/dev/ptmx", FLAGS | O_NONBLOCK)) >= 0 && unlockpt(*master) == 0 &&
            (init->terminal = ioctl(*master, TIOCGPTPEER, FLAGS)) >= 0) ||
           fail_errno(error, "cannot make the jail's terminal");
}

unsigned init_filter_traits(const Init *init)
{
    static const unsigned skipped[] = {[WATCH_MOVES] = SKIPS_FILES, [WATCH_NO_FILES] = SKIPS_FILES | SKIPS_MOVES};
    return HAS_GATE | skipped[init->plan->watching] | (init->plan->is_root ? SERVES_ROOT : 0) |
           (init->ruleset.version < LANDLOCK_GUARDS_SOCKETS ? HAS_OLD_LANDLOCK : 0);
}

void init_report_ready(Init *init)
{
    JailEvent event = {JAIL_READY, init->ruleset.version};
    memcpy(event.handles, init->handles, sizeof event.handles);
    /* The relay is of no use without the listener, through which it learns of connections. */
    if (!init->has_listener)
        event.handles[HANDLE_STUB] = event.handles[HANDLE_RELAY] = -1;
    send_event(&init->front, &event);
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++)
        fd_close(&init->handles[handle]);
}

typedef struct {
    pid_t first;     /* 0 once it has exited */
    pid_t group;     /* the process group that JAIL_SIGNAL goes to */
    bool is_running; /* some process is left */
    double deadline;
    Channel relay; /* -1 unless a port is published */
} Running;

static void report_end(const Init *init, JailEventKind kind, int status, bool others_remain)
{
    struct rusage usage = {0};
    /* If this fails, the result keeps the meter's sampled figures. */
    (void)getrusage(RUSAGE_CHILDREN, &usage);
    send_event(&init->front,
               &(JailEvent){kind, status, .others_remain = others_remain,
                            .cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                                           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                            .largest_process_bytes = (uint64_t)usage.ru_maxrss * KIB,
                            .written_bytes = (uint64_t)usage.ru_oublock * BLOCK_BYTES});
}

/* A child or an orphan that calls PTRACE_TRACEME makes init its tracer. init detaches, so that the process runs on. */
static void let_go(pid_t tracee, int signal)
{
    /* This fails only if the tracee has been killed. */
    (void)ptrace(PTRACE_DETACH, tracee, 0L, (long)(signal == SIGTRAP ? 0 : signal));
}

static void reap(const Init *init, Running *running)
{
    int status = 0;
    int first_status = -1;
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, &status, __WALL | WNOHANG)) > 0) {
        if (WIFSTOPPED(status))
            let_go(reaped, WSTOPSIG(status));
        else if (reaped == running->first)
            first_status = status;
    }
    bool others_remain = reaped == 0;
    if (first_status >= 0)
        report_end(init, JAIL_EXITED, first_status, others_remain);
    else if (!others_remain && running->is_running)
        report_end(init, JAIL_EMPTY, 0, false);
    running->first = first_status >= 0 ? 0 : running->first;
    running->is_running = others_remain;
    running->deadline = others_remain ? running->deadline : INFINITY;
}

/* Wipes init's copy of the environment, which may hold secrets that only the payload should have. */
static void forget_command(Command *command)
{
    /* A terminal stays open, so that the payload may close its own and open it again. */
    for (size_t stream = command->has_terminal; stream < COUNT_OF(command->streams); stream++)
        fd_close(&command->streams[stream]);
    if (command->has_driver)
        fd_close(&command->driver);
    FOR_EACH (variable, command->environment)
        explicit_bzero((char *)*variable, strlen(*variable));
}

Channel init_relay_channel(void)
{
    return (Channel){-1, sizeof(SocketOrder), RELAY_PATIENCE};
}

/* If the relay is gone, is slow or sends a bad message, init stops serving it. The front detects that by itself. */
void init_make_socket(Channel *relay)
{
    SCOPED_ARENA arena = {0};
    SocketOrder order = {0};
    bool is_asked = channel_receive(relay, &arena, code_socket_order, &order);
    if (is_asked) {
        fd_close(&order.socket);
        order.socket = socket(order.is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    }
    SCOPED_FD made = is_asked ? order.socket : -1;
    if (!is_asked || !channel_send(relay, code_socket_order, &(SocketOrder){order.is_v6, made}))
        fd_close(&relay->socket);
}

static bool obey(Init *init, const InitOperations *operations, Running *running)
{
    SCOPED_ARENA arena = {0};
    JailOrder order = {0};
    if (!channel_receive(&init->front, &arena, code_jail_order, &order))
        return false;
    if (order.kind == JAIL_KILL) {
        operations->kill_all();
        reap(init, running);
        return true;
    }
    if (order.kind == JAIL_SOCKETS) {
        fd_close(&running->relay.socket);
        running->relay.socket = order.fd;
        return true;
    }
    if (order.kind == JAIL_SIGNAL) {
        /* It fails only if the group has gone. */
        if (running->is_running)
            (void)kill(-running->group, order.number);
        return true;
    }
    if (order.kind != JAIL_RUN || running->is_running)
        return false;
    running->first = operations->start(init, &arena, &order.command);
    running->group = operations->signals_all ? 1 : running->first;
    running->is_running = true;
    running->deadline = order.command.timeout ? monotonic_now() + order.command.timeout + GRACE_SECONDS : INFINITY;
    forget_command(&order.command);
    return running->first > 0;
}

/* A signalfd for SIGCHLD. It needs the signal blocked, and init has inherited a full mask from the gate. */
int init_open_deaths(void)
{
    sigset_t signals;
    return sigemptyset(&signals) == 0 && sigaddset(&signals, SIGCHLD) == 0 ? signalfd(-1, &signals, SFD_CLOEXEC) : -1;
}

_Noreturn void init_serve(Init *init, const InitOperations *operations)
{
    Loop loop = NEW_LOOP;
    Running running = {.deadline = INFINITY, .relay = init_relay_channel()};
    int deaths = init_open_deaths();
    for (bool goes_on = deaths >= 0; goes_on;) {
        short has_order = 0;
        short has_death = 0;
        short wants_socket = 0;
        struct signalfd_siginfo death;
        loop_watch(&loop, init->front.socket, POLLIN, &has_order);
        loop_watch(&loop, deaths, POLLIN, &has_death);
        loop_watch(&loop, running.relay.socket, POLLIN, &wants_socket);
        loop_wake_at(&loop, running.deadline);
        goes_on = loop_wait(&loop) && monotonic_now() < running.deadline &&
                  (!has_death || read_exactly(deaths, &death, sizeof death));
        if (goes_on && has_death)
            reap(init, &running);
        if (goes_on && wants_socket)
            init_make_socket(&running.relay);
        goes_on = goes_on && (!has_order || obey(init, operations, &running));
    }
    operations->kill_all();
    _exit(0);
}
