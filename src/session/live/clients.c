/* The server's side of its clients. It reads only their greetings, and never waits for a command. */
#include "audit/record/session.h"
#include "base/fd.h"
#include "session/live/connection.h"
#include "session/live/hub.h"
#include "session/live/terms.h"
#include "session/live/upkeep.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNREAD_BYTES_MAX (64 * MIB)

struct Client {
    Client *next;
    Arena arena;
    int socket; /* -1 once it is done with */
    short events;
    bool has_greeted;
    bool is_late;     /* it came when the session was ending, and so may start the next */
    bool is_answered; /* it only awaits records, or the end */
    Greeting greeting;
    const char *timeout;
    double deadline; /* of its wait for a job */
    Sink records;
};

static void answer(Client *client, const Answer *answer)
{
    send_answer(client->socket, answer);
    fd_close(&client->socket);
}

static void refuse(Client *client, Reason reason, const Error *error)
{
    answer(client, &(Answer){ANSWER_FAILED, (int)reason, *error});
}

/* The client sends the rest when it is told to go on. */
static void hand_over(Hub *hub, Client *client, WorkerProcess *worker, Assignment *assignment)
{
    assignment->client = client->socket;
    send_answer(client->socket, &(Answer){ANSWER_GO_ON});
    if (!channel_send(&worker->orders, code_assignment, assignment))
        news_lose_worker(hub, worker);
    fd_close(&client->socket);
}

static bool write_shell(Hub *hub, Error *error)
{
    SCOPED_ARENA arena = {0};
    Codec codec = {.written = {.arena = &arena}};
    if (hub->shell_file >= 0)
        return true;
    code_shell(&codec, &hub->shell);
    SCOPED_FD file = memfd_create("state", MFD_CLOEXEC);
    hub->shell_file = file >= 0 && write_all(file, builder_text(&codec.written)) ? fd_take(&file) : -1;
    return hub->shell_file >= 0 || fail_errno(error, "cannot pass the shell's state on");
}

static void assign_call(Hub *hub, Client *client)
{
    SCOPED_ARENA arena = {0};
    Error error;
    Language interpreter = client->greeting.interpreter;
    WorkerProcess *worker = write_shell(hub, &error) ? workers_find(&hub->workers, interpreter, &error) : NULL;
    if (!worker) {
        if (error.code != ERROR_BUSY)
            refuse(client, REASON_HOST, &error);
        return;
    }
    Assignment assignment = {PURPOSE_RUN, .timeout = client->timeout, .owner = client->greeting.owner,
                             .shell_file = hub->shell_file, .shell = hub->shell};
    upkeep_before(&hub->session, &arena, &assignment);
    guards_before(&hub->guards, hub_workload(hub), &arena, &assignment);
    if (interpreter != LANGUAGE_BASH)
        (void)jobs_interpreter(&hub->jobs, interpreter);
    assignment.has_lost_variables = hub->has_lost[interpreter];
    hub->has_lost[interpreter] = false;
    worker->is_busy = true;
    worker->owner = client->greeting.owner;
    hand_over(hub, client, worker, &assignment);
}

static Job *find_job(Hub *hub, Client *client)
{
    Error error;
    const char *id = client->greeting.job ? client->greeting.job : "";
    Job *job = jobs_find(&hub->jobs, id, client->greeting.owner);
    if (!job &&
        !fail_as(&error, ERROR_ABSENT, "the session '%s' has no job '%.100s'; 'jailexec session jobs %s' lists them",
                 hub->place.name, id, hub->place.name))
        refuse(client, REASON_INPUT, &error);
    return job;
}

static void assign_steering(Hub *hub, Client *client)
{
    Error error;
    const Job *job = find_job(hub, client);
    WorkerProcess *worker = hub->workers.first;
    while (job && worker && worker->job != job &&
           (job->request_id || !equal(LANGUAGE_NAMES[worker->interpreter], job->id)))
        worker = worker->next;
    if (job && worker)
        hand_over(hub, client, worker, &(Assignment){PURPOSE_STEER_JOB, .shell_file = -1, .job = job->id});
    else if (job && !fail_as(&error, ERROR_ABSENT, "the job %s has ended", job->id))
        refuse(client, REASON_INPUT, &error);
}

static void read_job(Hub *hub, Client *client)
{
    Job *job = find_job(hub, client);
    if (job && (!job->is_running || monotonic_now() >= client->deadline))
        answer(client, &(Answer){.log = job_read(&hub->jobs, job, &client->arena, client->greeting.reading)});
}

static void describe(const Hub *hub, Client *client)
{
    const Session *session = &hub->session;
    const Run *run = session->run;
    Banner banner = own_banner();
    SessionReport report = {hub->place.name,
                            "list",
                            getpid(),
                            banner.text,
                            .profile = run->submission.policy->profile,
                            .isolation = ISOLATION_NAMES[run->plan.isolation],
                            .workspace = run->launch.workspace,
                            .sandbox = session->options.sandbox,
                            .folder = session_planned_path(session, &client->arena, hub->shell.folder),
                            .started = hub->started,
                            .idle_seconds = monotonic_now() - hub->used_at,
                            .commands = hub->commands,
                            .jobs = jobs_count_running(&hub->jobs),
                            .ports = hub->network.ports,
                            .port_count = hub->network.port_count};
    answer(client, &(Answer){.log.record = session_record(&client->arena, &report), .folder = report.workspace});
}

static void publish(Hub *hub, Client *client)
{
    Error error;
    PortPair ports = client->greeting.ports;
    if (network_publish(&hub->network, client->greeting.is_request, &ports, &error))
        answer(client, &(Answer){.number = (int)ports.host});
    else
        refuse(client, REASON_INPUT, &error);
}

/* It is called at each turn for as long as the client waits. */
static void attend_to(Hub *hub, Client *client)
{
    switch (client->greeting.purpose) {
    case PURPOSE_RUN:
        assign_call(hub, client);
        break;
    case PURPOSE_ATTACH:
    case PURPOSE_STOP:
        send_answer(client->socket, &(Answer){.number = hub->session.options.session.owner});
        client->is_answered = true;
        break;
    case PURPOSE_DESCRIBE:
        describe(hub, client);
        break;
    case PURPOSE_REFRESH:
        workspace_refresh_early(&hub->session.workspace);
        answer(client, &(Answer){ANSWER_DONE});
        break;
    case PURPOSE_LIST_JOBS:
        answer(client, &(Answer){.log.record = jobs_list(&hub->jobs, &client->arena)});
        break;
    case PURPOSE_READ_JOB:
        read_job(hub, client);
        break;
    case PURPOSE_STEER_JOB:
        assign_steering(hub, client);
        break;
    case PURPOSE_PUBLISH:
        publish(hub, client);
        break;
    default:
        answer(client, &(Answer){ANSWER_DONE});
    }
}

static void take_greeting(Hub *hub, Client *client)
{
    Error error;
    Greeting *greeting = &client->greeting;
    Channel channel = clients_channel(client->socket);
    client->has_greeted = channel_receive(&channel, &client->arena, code_greeting, greeting);
    client->is_late = hub->end;
    client->deadline = monotonic_now() + greeting->reading.wait;
    if (!client->has_greeted)
        fd_close(&client->socket);
    else if (!terms_fit(&hub->session.front, greeting->terms, &client->timeout, &error))
        refuse(client, REASON_INPUT, &error);
    else if (greeting->purpose != PURPOSE_DESCRIBE && greeting->purpose != PURPOSE_REFRESH &&
             greeting->purpose != PURPOSE_STOP)
        hub->used_at = monotonic_now();
}

static void accept_client(Hub *hub)
{
    Banner banner = own_banner();
    SCOPED_FD socket = accept4(hub->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED)
        hub_end(hub, REASON_HOST, "the session cannot take more clients");
    if (socket < 0 || !is_own_user(socket) || !write_all(socket, (Text){banner.text, sizeof banner}))
        return;
    Client **place = &hub->clients;
    while (*place)
        place = &(*place)->next;
    *place = memory_or_exit(malloc(sizeof **place));
    **place = (Client){.socket = socket, .records = {socket}};
    (void)fd_take(&socket);
}

static void remove_client(Client **place)
{
    Client *client = *place;
    *place = client->next;
    fd_close(&client->socket);
    queue_free(&client->records.pending);
    arena_free(&client->arena);
    free(client);
}

/* They come before the workers in the list, so that a turn which sees a client sees all that was said before it came.
 */
void clients_watch(Hub *hub, Loop *loop)
{
    loop_watch(loop, hub->listener, POLLIN, &hub->has_visitor);
    for (Client *client = hub->clients; client; client = client->next) {
        loop_watch(loop, client->socket, (short)(POLLIN | (client->records.pending.length ? POLLOUT : 0)),
                   &client->events);
        if (client->has_greeted && client->greeting.purpose == PURPOSE_READ_JOB)
            loop_wake_at(loop, client->deadline);
    }
}

/* A client says nothing more after its greeting, so one that is readable has gone. */
void clients_serve(Hub *hub)
{
    for (Client **place = &hub->clients; *place;) {
        Client *client = *place;
        if (client->events & ~POLLOUT && client->has_greeted)
            fd_close(&client->socket);
        else if (client->events & ~POLLOUT)
            take_greeting(hub, client);
        if (client->socket >= 0)
            sink_push(&client->records);
        if (client->socket >= 0 && client->has_greeted && !client->is_answered &&
            !(hub->end && client->greeting.purpose <= PURPOSE_ATTACH))
            attend_to(hub, client);
        if (client->socket < 0 || client->records.pending.length > UNREAD_BYTES_MAX)
            remove_client(place);
        else
            place = &client->next;
    }
    if (hub->has_visitor && hub->listener >= 0)
        accept_client(hub);
}

bool clients_are_present(const Hub *hub)
{
    for (const Client *client = hub->clients; client; client = client->next)
        if (client->has_greeted && client->greeting.purpose != PURPOSE_STOP)
            return true;
    return false;
}

void clients_send_record(Hub *hub, pid_t owner, Text record, bool may_drop)
{
    for (Client *client = hub->clients; client; client = client->next)
        if (client->is_answered && client->greeting.purpose == PURPOSE_ATTACH && client->greeting.owner == owner &&
            !(may_drop && sink_is_full(&client->records)))
            sink_add(&client->records, record);
}

void clients_close(Hub *hub, const Answer *last)
{
    while (hub->clients) {
        Client *client = hub->clients;
        if (last)
            sink_push(&client->records);
        if (last && client->is_answered && client->greeting.purpose == PURPOSE_STOP)
            send_answer(client->socket, last);
        /* Without an answer, a call that was waiting for its turn would run in a new session. */
        if (last && client->has_greeted && !client->is_late && client->greeting.purpose == PURPOSE_RUN)
            refuse(client, hub->end, &hub->why);
        remove_client(&hub->clients);
    }
}
