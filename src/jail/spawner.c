#include "jail/spawner.h"

#include "base/fd.h"
#include "base/loop.h"
#include "jail/filter.h"
#include "jail/payload.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* 0 in a free place. A worker prepares its next command while the last one's reaper may still be there. */
static pid_t reapers[2 * COMMANDS_MAX];

static pid_t *place_of(pid_t reaper)
{
    for (pid_t *place = reapers; place < reapers + COUNT_OF(reapers); place++)
        if (*place == reaper)
            return place;
    return NULL;
}

bool is_stray(pid_t child)
{
    return !place_of(child);
}

static pid_t start_command(Init *init, Arena *arena, const Command *command)
{
    if (!command->folder || chdir(command->folder) != 0) {
        JailEvent event = {JAIL_FAILED};
        error_set_errno(&event.error, "cannot start in %s", command->folder ? command->folder : "");
        event.error.code = ERROR_ABSENT;
        send_event(&init->front, &event);
        return -1;
    }
    Payload payload = payload_prepare(arena, command, -1, init->plan->isolation);
    pid_t first = payload_spawn(&payload);
    if (payload.failure)
        send_event(&init->front, &(JailEvent){JAIL_NOT_STARTED, payload.failure});
    return first;
}

static void leave_strays(void)
{
}

static bool confine_reaper(Init *init, const Spawning *spawning, Error *error)
{
    int kept[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, init->front.socket};
    unsigned traits = spawning->forbids_nothing ? FORBIDS_NOTHING : init_filter_traits(init) | spawning->traits;
    int *listener = &init->handles[HANDLE_LISTENER];
    return ((close_all_but(kept, COUNT_OF(kept)) && prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0 &&
             prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
            fail_errno(error, "cannot start the command's reaper")) &&
           enter_jail_filter(traits, init->plan->has_extra_calls && !spawning->forbids_nothing, listener, error) &&
           (*listener >= 0 || fail(error, "another seccomp listener is in place, and a session needs its own; run "
                                          "outside the other sandbox, or without a session"));
}

static _Noreturn void become_reaper(const Init *spawner, const Spawning *spawning, const JailOrder *admission)
{
    JailPlan plan = *spawner->plan;
    Init init = {spawner->arena, TRUSTING_CHANNEL(admission->fd), spawner->host, &plan, -1, spawner->ruleset,
                 NO_HANDLES};
    JailEvent event = {JAIL_FAILED, getpid(), NO_HANDLES};
    plan.watching = admission->watching;
    bool is_confined = confine_reaper(&init, spawning, &event.error);
    event.kind = is_confined ? JAIL_READY : JAIL_FAILED;
    event.handles[HANDLE_LISTENER] = init.handles[HANDLE_LISTENER];
    send_event(&init.front, &event);
    if (!is_confined)
        _exit(EXIT_JAILEXEC_FAILED);
    fd_close(&init.handles[HANDLE_LISTENER]);
    init_serve(&init, &(InitOperations){start_command, leave_strays});
}

/* If the worker has gone, nobody needs to hear of a failure. */
static void admit(const Init *init, const Spawning *spawning, const JailOrder *admission)
{
    SCOPED_FD socket = admission->fd;
    JailEvent event = {JAIL_FAILED};
    pid_t *place = place_of(0);
    errno = EAGAIN;
    pid_t reaper = place ? fork() : -1;
    if (reaper == 0)
        become_reaper(init, spawning, admission);
    if (reaper > 0) {
        *place = reaper;
        return;
    }
    error_set(&event.error, "cannot start one more command (%m); end some of the session's jobs");
    (void)channel_send(&TRUSTING_CHANNEL(socket), code_jail_event, &event);
}

/* A reaper that the payload has stopped would not notice that its command is to end. */
static void reap(const Spawning *spawning)
{
    int status = 0;
    for (pid_t child; (child = waitpid(-1, &status, __WALL | WNOHANG | WUNTRACED)) > 0;) {
        pid_t *place = place_of(child);
        if (WIFSTOPPED(status))
            (void)kill(child, SIGKILL);
        else if (place)
            *place = 0;
    }
    spawning->end_strays();
}

/* A reaper's id cannot pass to another process while it is in the list. */
static bool obey(const Init *init, const Spawning *spawning, Channel *relay)
{
    SCOPED_ARENA arena = {0};
    JailOrder order = {0};
    if (!channel_receive(&init->front, &arena, code_jail_order, &order))
        return false;
    if (order.kind == JAIL_ADMIT)
        admit(init, spawning, &order);
    if (order.kind == JAIL_KILL && order.number > 0 && place_of(order.number))
        (void)kill(order.number, SIGKILL);
    if (order.kind == JAIL_SOCKETS) {
        fd_close(&relay->socket);
        relay->socket = order.fd;
    }
    return order.kind == JAIL_ADMIT || order.kind == JAIL_KILL || order.kind == JAIL_SOCKETS;
}

_Noreturn void spawner_serve(Init *init, const Spawning *spawning)
{
    Loop loop = NEW_LOOP;
    Channel relay = init_relay_channel();
    int deaths = init_open_deaths();
    init->has_listener = true;
    init_report_ready(init);
    for (bool goes_on = deaths >= 0; goes_on;) {
        short has_order = 0;
        short has_death = 0;
        short wants_socket = 0;
        struct signalfd_siginfo death;
        loop_watch(&loop, init->front.socket, POLLIN, &has_order);
        loop_watch(&loop, deaths, POLLIN, &has_death);
        loop_watch(&loop, relay.socket, POLLIN, &wants_socket);
        goes_on = loop_wait(&loop) && (!has_death || read_exactly(deaths, &death, sizeof death));
        if (goes_on && has_death)
            reap(spawning);
        if (goes_on && wants_socket)
            init_make_socket(&relay);
        goes_on = goes_on && (!has_order || obey(init, spawning, &relay));
    }
    _exit(0);
}
