/* The server's event loop. It runs nothing itself, so no call can keep it from the others. */
#include "mcp/server.h"
#include "audit/record/lines.h"
#include "base/process.h"
#include "task/task.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum { POLL_INPUT, POLL_OUTPUT, POLL_AUDIT, POLL_CANCELLATION, POLL_WORKERS };

typedef LIST_OF(struct pollfd) Polls;

static void take_lines(Server *server, LineReader *reader)
{
    SCOPED_ARENA arena = {0};
    Text line;
    for (LineState state; !server->is_stopping && (state = lines_next(reader, &line)) != LINE_NONE;) {
        if (state == LINE_TOO_LARGE)
            refuse_line(server, &reader->outline, RPC_INVALID, lines_excess(reader, &arena));
        else
            receive_line(server, line);
    }
}

static void stop(Server *server)
{
    server->is_stopping = true;
    for (Call *call = server->calls; call; call = call->next)
        drop_call(server, call);
}

static Polls polls_of(Arena *arena, const Server *server, const LineReader *reader)
{
    Polls polls = {0};
    bool reads = !server->is_stopping && !sink_is_full(&server->out) && !sink_is_full(&server->session.records);
    /* With no event asked for, poll still says when the other side has left. */
    LIST_ADD(arena, &polls, (struct pollfd){server->is_stopping ? -1 : reader->fd, reads ? POLLIN : 0});
    LIST_ADD(arena, &polls,
             (struct pollfd){server->is_stopping ? -1 : server->out.fd, server->out.pending.length ? POLLOUT : 0});
    LIST_ADD(arena, &polls, sink_poll(&server->session.records));
    LIST_ADD(arena, &polls, (struct pollfd){server->is_stopping ? -1 : server->session.cancellation, POLLIN});
    for (const Call *call = server->calls; call; call = call->next) {
        if (call->state == CALL_RUNNING) {
            LIST_ADD(arena, &polls,
                     (struct pollfd){call->worker.lines, call->worker.unsent.length ? POLLIN | POLLOUT : POLLIN});
            LIST_ADD(arena, &polls, (struct pollfd){call->worker.control, POLLIN});
        }
    }
    return polls;
}

/* Returns false when all is over. */
static bool turn(Server *server, LineReader *reader)
{
    SCOPED_ARENA arena = {0};
    double due = advance_calls(server);
    if (server->is_stopping && !server->calls)
        return false;
    sink_push(&server->out);
    queue_shrink(&server->out.pending);
    queue_shrink(&server->session.records.pending);
    if (!server->is_stopping)
        due = fmin(due, prepare_worker_when_idle(server));
    Polls polls = polls_of(&arena, server, reader);
    if (poll(polls.items, polls.count, milliseconds_until(due)) < 0 && errno != EINTR) {
        reader->error = errno;
        return false;
    }
    const struct pollfd *next = polls.items + POLL_WORKERS;
    for (Call *call = server->calls; call; call = call->next) {
        if (call->state == CALL_RUNNING) {
            serve_worker(server, call, next[0].revents, next[1].revents);
            next += 2;
        }
    }
    sink_push(&server->session.records);
    if (polls.items[POLL_INPUT].revents) {
        lines_read(reader);
        take_lines(server, reader);
    }
    if (!server->is_stopping &&
        (reader->has_ended || server->out.error || server->session.records.error ||
         polls.items[POLL_CANCELLATION].revents || polls.items[POLL_OUTPUT].revents & (POLLERR | POLLHUP)))
        stop(server);
    return true;
}

static int finish(Server *server, int input_error)
{
    close_worker(&server->standby);
    if (server->owns_sandbox && !server->options->applies && !server->calls)
        drop_if_unchanged(server->session.own->state, server->options->sandbox);
    /* The client may have stopped reading for good. */
    sink_flush(&server->out, cancelling_signal() ? server->session.cancellation : STDIN_FILENO);
    if (!sink_flush(&server->session.records, server->session.cancellation))
        warn_user("cannot write the records: %s", strerror(server->session.records.error));
    if (input_error)
        warn_user("cannot read the client's messages: %s", strerror(input_error));
    return cancelling_signal()                            ? EXIT_SIGNAL_BASE + cancelling_signal()
           : input_error || server->session.records.error ? EXIT_JAILEXEC_FAILED
                                                          : 0;
}

int serve_mcp(Arena *arena, RunOptions *options, McpOptions mcp)
{
    Server server = {options, mcp, .owns_sandbox = !options->sandbox, .out = {.fd = STDOUT_FILENO},
                     .loan = {-1, -1, -1}};
    LineReader reader = {STDIN_FILENO, REQUEST_LIMITS};
    Error error;
    if (server.owns_sandbox)
        options->sandbox = arena_format(arena, "mcp-%s", request_new(arena).id);
    options->keeps_workspace_mode = server.owns_sandbox && !options->applies;
    bool is_open =
        session_open(&server.session, options, &error) &&
        ((server.session.cancellation = open_cancellation()) >= 0 || fail_errno(&error, "cannot wait for signals"));
    server.session.records.fd = options->audit_fd;
    server.tools = load_tools();
    if (!is_open)
        warn_user("%s", error.message);
    while (is_open && turn(&server, &reader))
        continue;
    int status = is_open ? finish(&server, reader.error) : EXIT_JAILEXEC_FAILED;
    json_decref(server.tools);
    lines_close(&reader);
    queue_free(&server.out.pending);
    session_close(&server.session);
    return status;
}
