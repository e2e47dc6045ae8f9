#include "session/live/server.h"

#include "base/fd.h"
#include "base/process.h"
#include "session/live/connection.h"
#include "session/live/hub.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

/* Workers get this long to write their last records. */
#define ENDING_SECONDS 10

typedef struct {
    Hub hub;
    int lock;
    int signals;
    int owner; /* a pidfd, or -1 */
} Server;

void hub_end(Hub *hub, Reason reason, const char *why)
{
    if (hub->end)
        return;
    hub->end = reason;
    error_set(&hub->why, "%s", why);
}

static void forget(void *context)
{
    Server *server = context;
    Hub *hub = &server->hub;
    Jail *jail = &hub->session.run->jail;
    int *fds[] = {&server->lock,    &server->signals,   &server->owner,     &hub->listener,
                  &hub->shell_file, &hub->place.folder, &jail->init.socket, &jail->gate.channel.socket};
    for (size_t index = 0; index < COUNT_OF(fds); index++)
        fd_close(fds[index]);
    if (hub->network.relay.id)
        fd_close(&hub->network.relay.channel.socket);
    guards_forget(&hub->guards);
    clients_close(hub, NULL);
    jobs_free(&hub->jobs);
}

/* The meter names the reaper of a command that has passed a limit. Any other limit is the whole session's. */
static void serve_gate(Hub *hub)
{
    SCOPED_ARENA arena = {0};
    Report report = {0};
    Error error;
    const Jail *jail = &hub->session.run->jail;
    bool goes_on = channel_receive(&jail->gate.channel, &arena, code_report, &report) || role_lost("gate", &error);
    if (goes_on && report.kind == REPORT_LIMIT)
        goes_on = report.bytes ? jail_send(&jail->init, &(JailOrder){JAIL_KILL, .number = (int)report.bytes}, &error)
                               : fail(&error, "%s", report.text);
    if (!goes_on)
        hub_end(hub, REASON_HOST, error.message);
}

Workload hub_workload(const Hub *hub)
{
    Workload workload = {0};
    for (const WorkerProcess *worker = hub->workers.first; worker; worker = worker->next)
        if (worker->is_busy)
            *(worker->job ? &workload.has_job : &workload.has_command) = true;
    return workload;
}

static bool is_in_use(const Hub *hub)
{
    return hub_workload(hub).has_command || clients_are_present(hub);
}

static void turn(Server *server, Loop *loop, double deadline)
{
    Hub *hub = &server->hub;
    const Jail *jail = &hub->session.run->jail;
    short has_signal = 0;
    short has_lost_owner = 0;
    short has_lost_init = 0;
    short has_report = 0;
    Error error;
    clients_watch(hub, loop);
    guards_watch(&hub->guards, loop);
    for (WorkerProcess *worker = hub->workers.first; worker; worker = worker->next)
        loop_watch(loop, worker->news.socket, POLLIN, &worker->has_news);
    if (!hub->end) {
        loop_watch(loop, server->signals, POLLIN, &has_signal);
        loop_watch(loop, server->owner, POLLIN, &has_lost_owner);
        loop_watch(loop, jail->init.socket, POLLIN, &has_lost_init);
        loop_watch(loop, jail->gate.channel.socket, POLLIN, &has_report);
        network_watch(&hub->network, loop);
    }
    loop_wake_at(loop, fmin(deadline, workers_trim(&hub->workers)));
    bool was_in_use = is_in_use(hub);
    if (!loop_wait(loop))
        hub_end(hub, REASON_HOST, "the session's server cannot wait any more");
    hub->used_at = was_in_use ? monotonic_now() : hub->used_at;
    if (has_signal || has_lost_owner)
        hub_end(hub, REASON_CANCELLED, "the session was stopped");
    if (has_report)
        serve_gate(hub);
    if (has_lost_init)
        hub_end(hub, REASON_HOST, "lost the jail's init");
    if (!hub->end && !network_serve(&hub->network, &error))
        hub_end(hub, REASON_HOST, error.message);
    news_serve(hub);
    clients_serve(hub);
    if (!guards_serve(&hub->guards, hub_workload(hub), &error))
        hub_end(hub, REASON_HOST, error.message);
}

static void serve(Server *server)
{
    SCOPED_LOOP loop = NEW_LOOP;
    Hub *hub = &server->hub;
    double idle_seconds = hub->session.run->submission.policy->idle_seconds;
    while (!hub->end) {
        turn(server, &loop, is_in_use(hub) ? INFINITY : hub->used_at + idle_seconds);
        if (!is_in_use(hub) && !hub->clients && monotonic_now() >= hub->used_at + idle_seconds)
            hub_end(hub, REASON_CANCELLED, "the session has ended, as it was idle (--idle)");
    }
    fd_close(&hub->listener);
    Assignment stop = {PURPOSE_STOP, -1, .shell_file = -1, .refusal = {hub->end, hub->why.message}};
    /* One that does not hear of it is killed below. */
    for (WorkerProcess *worker = hub->workers.first; worker; worker = worker->next)
        (void)channel_send(&worker->orders, code_assignment, &stop);
    if (hub->end == REASON_HOST)
        jail_kill(&hub->session.run->jail);
    for (double deadline = monotonic_now() + ENDING_SECONDS; hub->workers.first && monotonic_now() < deadline;)
        turn(server, &loop, deadline);
    while (hub->workers.first)
        news_lose_worker(hub, hub->workers.first);
}

static bool begin_in(Hub *hub, const char *given, Error *error)
{
    Session *session = &hub->session;
    const char *folder = given ? plan_real_path(&session->arena, &session->run->plan, given) : NULL;
    hub->shell = session->first;
    return !folder ||
           (session_find_folder(session, &session->arena, folder) && change_shell(hub, &(ShellState){folder})) ||
           fail(error, "cannot start in %s, as the jail has no such folder", given);
}

/* It listens before it builds, so that other clients wait for it. */
static bool open_server(Server *server, const Start *start, Answer *answer)
{
    Hub *hub = &server->hub;
    Error *error = &answer->error;
    pid_t owner = start->options.session.owner;
    Reason reason = REASON_HOST;
    sigset_t none;
    hub->guards = GUARDS_CLOSED;
    bool is_open = ((sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
                     (server->signals = open_cancellation()) >= 0 && (hub->listener = place_listen(&hub->place)) >= 0 &&
                     (!owner || (server->owner = pidfd_open(owner, 0)) >= 0)) ||
                    fail_errno(error, "cannot start the session")) &&
                   session_build(&hub->session, &start->options, server->signals, &reason, error);
    hub->network.run = hub->session.run;
    hub->workers = (Workers){&hub->session, server, forget};
    hub->jobs.session = hub->place.name;
    hub->started = calendar_now();
    hub->used_at = monotonic_now();
    answer->number = (int)reason;
    return is_open && guards_open(&hub->guards, hub->session.run, error) && network_open(&hub->network, error) &&
           begin_in(hub, start->folder, error);
}

/* The lock goes last, so that no other server begins while the sandbox is being settled. */
static void close_server(Server *server)
{
    Hub *hub = &server->hub;
    Answer last = {.number = REASON_HOST};
    fd_close(&hub->listener);
    network_close(&hub->network);
    guards_conclude(&hub->guards, &hub->session.arena, &last.warnings);
    last.kind = session_conclude(&hub->session, &last.warnings, &last.error) ? ANSWER_DONE : ANSWER_FAILED;
    place_remove(&hub->place);
    clients_close(hub, &last);
}

static int run_server(const Channel *starters)
{
    static Server server = {.hub.listener = -1, .hub.shell_file = -1, .signals = -1, .owner = -1};
    SCOPED_ARENA arena = {0};
    SCOPED_FD starter = fcntl(starters->socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    Start start = {0};
    Answer answer = {ANSWER_FAILED, REASON_HOST};
    if (dup2(STDOUT_FILENO, STDIN_FILENO) < 0 ||
        !channel_receive(&TRUSTING_CHANNEL(starter), &arena, code_start, &start))
        return EXIT_JAILEXEC_FAILED;
    bool has_place = place_open(&arena, state_folder(&arena, start.options.state), start.options.session.name, true,
                                &server.hub.place, &answer.error);
    server.lock = has_place ? place_lock(&server.hub.place) : -1;
    if (has_place && server.lock < 0 && !fail_errno(&answer.error, "cannot lock the session"))
        answer.kind = errno == EAGAIN ? ANSWER_GO_ON : ANSWER_FAILED;
    if (server.lock >= 0 && open_server(&server, &start, &answer)) {
        send_answer(starter, &(Answer){ANSWER_DONE});
        fd_close(&starter);
        serve(&server);
    }
    if (server.lock >= 0)
        close_server(&server);
    send_answer(starter, &answer);
    return 0;
}

const Role SESSION_SERVER = {"jailexec-server", run_server};
