/* The server's side of its workers, and of the sandbox that their runs share. */
#include "base/fd.h"
#include "base/process.h"
#include "mcp/server.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/socket.h>

#define SHORT_CALL_SECONDS 0.05

enum { OUTPUT_BYTES_KEPT = 16384, RESTARTS_MAX = 2 };

static_assert((int)LOAN_COUNT <= MESSAGE_FDS_MAX, "a loan travels in one message");

static bool start_worker(Server *server, Worker *worker)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    SCOPED_FD ours = ends[0];
    SCOPED_FD theirs = ends[1];
    int lines = -1;
    pid_t process = fork_connected(&lines);
    if (process == 0)
        run_worker(server, lines, theirs);
    if (process > 0)
        *worker = (Worker){process, lines, fd_take(&ours)};
    return process > 0;
}

/* A failure shows when a call needs it. */
static void prepare_worker(Server *server)
{
    if (!server->standby.process)
        (void)start_worker(server, &server->standby);
}

/* A short call would have to share the cores with it. */
double prepare_worker_when_idle(Server *server)
{
    for (const Call *call = server->calls; call; call = call->next)
        if (call->state == CALL_RUNNING && monotonic_now() < call->start + SHORT_CALL_SECONDS)
            return call->start + SHORT_CALL_SECONDS;
    if (!server->standby.process)
        return_free_memory();
    prepare_worker(server);
    return INFINITY;
}

void close_worker(Worker *worker)
{
    if (!worker->process)
        return;
    fd_close(&worker->lines);
    fd_close(&worker->control);
    if (await_child(worker->process) < 0)
        warn_user("cannot wait for a worker: %m");
    queue_free(&worker->unsent);
    queue_free(&worker->received);
    *worker = (Worker){0};
}

static unsigned count_in_sandbox(const Server *server, bool counts_leaving)
{
    unsigned count = 0;
    for (const Call *call = server->calls; call; call = call->next)
        count += call->is_in_sandbox && (counts_leaving || !call->is_leaving);
    return count;
}

bool sandbox_is_busy(const Server *server)
{
    return count_in_sandbox(server, true);
}

bool sandbox_has_room(const Server *server)
{
    return !sandbox_is_busy(server) || server->loan[LOAN_LOCK] >= 0;
}

static size_t loan_size(const Server *server)
{
    size_t count = 0;
    while (count < LOAN_COUNT && server->loan[count] >= 0)
        count++;
    return count;
}

static void end_loan_if_unused(Server *server)
{
    for (size_t index = 0; !count_in_sandbox(server, false) && index < LOAN_COUNT; index++)
        fd_close(&server->loan[index]);
}

static Text job_of(Arena *arena, const Call *call)
{
    const json_t *wish = json_object_get(call->arguments, "require_approval");
    const char *obstacle = call->was_asked          ? "the person did not approve it"
                           : json_is_false(wish)    ? "require_approval is false, so nobody was asked"
                           : call->asker.can_elicit ? NULL
                                                    : "this client cannot ask a person";
    json_auto_t *job =
        pack("{si ss sO ss* sO*}", "tool", call->tool, "sandbox", call->sandbox, "arguments", call->arguments,
             "obstacle", obstacle, "approved", call->is_approved ? json_object_get(call->question, "rules") : NULL);
    return json_line(arena, job, NULL);
}

/* For a worker that ended before it had read the job. Nothing of the call has happened, so another can take it. */
static bool may_restart(Call *call)
{
    return !call->is_dropped && call->restarts++ < RESTARTS_MAX;
}

void start_work(Server *server, Call *call)
{
    SCOPED_ARENA arena = {0};
    prepare_worker(server);
    call->worker = server->standby;
    server->standby = (Worker){0};
    size_t lent = call->tool <= TOOL_TESTS ? loan_size(server) : 0;
    if (!call->worker.process ||
        !send_with_fds(call->worker.control, (Text){&(char){WORD_LOAN}, 1}, server->loan, lent)) {
        close_worker(&call->worker);
        (may_restart(call) ? start_work : end_work)(server, call);
        return;
    }
    if (call->tool <= TOOL_TESTS)
        server->has_overlapped = lent;
    call->state = CALL_RUNNING;
    call->is_in_sandbox = call->tool <= TOOL_TESTS;
    queue_add(&call->worker.unsent, job_of(&arena, call));
}

static void serve_control(Server *server, Call *call)
{
    char word = 0;
    int loan[LOAN_COUNT];
    if (receive_with_fds(call->worker.control, &word, 1, loan, LOAN_COUNT) != 1) {
        fd_close(&call->worker.control);
    } else if (word == WORD_LOAN) {
        memcpy(server->loan, loan, sizeof loan);
    } else {
        call->is_leaving = true;
        end_loan_if_unused(server);
        word = (char)(count_in_sandbox(server, false) ? LEAVES_OTHERS
                      : server->has_overlapped        ? LEAVES_LAST
                                                      : LEAVES_ALONE);
        if (!send_with_fds(call->worker.control, (Text){&word, 1}, NULL, 0))
            fd_close(&call->worker.control);
    }
}

static void keep_output(Call *call, const json_t *record)
{
    const json_t *data = json_object_get(record, "data");
    queue_add(&call->output, (Text){json_string_value(data), json_string_length(data)});
    queue_drop(&call->output, call->output.length - MIN(call->output.length, OUTPUT_BYTES_KEPT));
}

static void take_record(Server *server, Call *call, Text line)
{
    json_auto_t *record = json_loadb(line.start, line.length, JSON_ALLOW_NUL, NULL);
    const char *type = string_in(record, "type");
    json_t **slot = equal(type, "check")                ? &call->check
                    : equal(type, "question")           ? &call->question
                    : is_word_in(type, "result answer") ? &call->result
                                                        : NULL;
    if (slot && !*slot)
        *slot = json_incref(record);
    if (equal(type, "output"))
        keep_output(call, record);
    if (is_word_in(type, "check alert result"))
        sink_add(&server->session.records, line);
}

static void take_records(Server *server, Call *call)
{
    Worker *worker = &call->worker;
    for (;;) {
        Text content = queue_content(&worker->received);
        const char *newline = memchr(content.start + worker->scanned, '\n', content.length - worker->scanned);
        worker->scanned = newline ? 0 : content.length;
        if (!newline)
            return;
        take_record(server, call, text_between(content.start, newline + 1));
        queue_drop(&worker->received, (size_t)(newline + 1 - content.start));
    }
}

void serve_worker(Server *server, Call *call, short line_events, short control_events)
{
    Worker *worker = &call->worker;
    if (control_events)
        serve_control(server, call);
    if (line_events & POLLOUT) {
        Text unsent = queue_content(&worker->unsent);
        ssize_t count = send(worker->lines, unsent.start, unsent.length, MSG_DONTWAIT | MSG_NOSIGNAL);
        /* If the worker has gone, the read below says so. */
        queue_drop(&worker->unsent, count < 0 ? 0 : (size_t)count);
    }
    if (!(line_events & ~POLLOUT))
        return;
    ssize_t received = queue_read(&worker->received, worker->lines);
    if (received > 0) {
        take_records(server, call);
        return;
    }
    /* A socket that is closed with bytes unread resets its peer. */
    bool is_unread = worker->unsent.length || (received < 0 && errno == ECONNRESET);
    Worker done = *worker;
    *worker = (Worker){0};
    call->is_in_sandbox = call->is_leaving = false;
    end_loan_if_unused(server);
    if (is_unread && may_restart(call))
        call->state = CALL_WAITING;
    else
        end_work(server, call);
    sink_push(&server->out);
    close_worker(&done);
}
