/* The server's event loop. Workers do all the work, so that no call can hold up the others. */
#include "audit/record/lines.h"
#include "base/process.h"
#include "mcp/protocol.h"
#include "session/live/client.h"
#include "task/task.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define SHORT_CALL_SECONDS 0.05

static void take_lines(Server *server, LineReader *reader)
{
    SCOPED_ARENA arena = {0};
    Text line;
    for (LineState state; (state = lines_next(reader, &line)) != LINE_NONE;) {
        if (state == LINE_TOO_LARGE)
            refuse_line(server, &reader->outline, RPC_INVALID, lines_excess(reader, &arena));
        else
            receive_line(server, line);
    }
}

/* Forking the next worker would take a core from a short call, so it waits until the running calls are older. */
static void prepare_worker_when_idle(Server *server, Loop *loop)
{
    if (server->options->session.name)
        return;
    for (const Call *call = server->calls; call; call = call->next) {
        if (call->state == CALL_RUNNING && monotonic_now() < call->start + SHORT_CALL_SECONDS) {
            loop_wake_at(loop, call->start + SHORT_CALL_SECONDS);
            return;
        }
    }
    pool_prepare(&server->pool);
}

/* Waits once, and serves the workers and the audit records. A failure sets errno. */
static bool serve_workers(Server *server, Loop *loop)
{
    Sink *records = &server->front.records;
    short writable;
    queue_shrink(&records->pending);
    loop_watch(loop, records->pending.length ? records->fd : -1, POLLOUT, &writable);
    pool_watch(&server->pool, loop, true);
    pool_watch(&server->session_pool, loop, true);
    sessions_watch(&server->sessions, loop);
    if (!loop_wait(loop))
        return false;
    sessions_serve(&server->sessions, records);
    pool_serve(&server->pool);
    pool_serve(&server->session_pool);
    sink_push(&server->out);
    sink_push(records);
    return true;
}

/* Returns false once the client has gone, or the server must stop. */
static bool serve_client(Server *server, LineReader *reader, Loop *loop)
{
    Sink *out = &server->out;
    loop_wake_at(loop, advance_calls(server));
    sink_push(out);
    queue_shrink(&out->pending);
    prepare_worker_when_idle(server, loop);

    short input;
    short output;
    short cancellation;
    /* Even with no event asked for, poll reports that the other side has left. */
    loop_watch(loop, reader->fd, sink_is_full(out) || sink_is_full(&server->front.records) ? 0 : POLLIN, &input);
    loop_watch(loop, out->fd, out->pending.length ? POLLOUT : 0, &output);
    loop_watch(loop, server->front.cancellation, POLLIN, &cancellation);
    if (!serve_workers(server, loop)) {
        reader->error = errno;
        return false;
    }
    if (input) {
        lines_read(reader);
        take_lines(server, reader);
    }
    return !reader->has_ended && !out->error && !server->front.records.error && !cancellation &&
           !(output & (POLLERR | POLLHUP));
}

static void end_all_calls(Server *server, LineReader *reader, Loop *loop)
{
    for (Call *call = server->calls; call; call = call->next)
        drop_call(server, call);
    for (;;) {
        loop_wake_at(loop, advance_calls(server));
        if (!server->calls)
            return;
        if (!serve_workers(server, loop)) {
            reader->error = errno;
            pool_cancel(&server->pool, NULL, SIGKILL);
            pool_cancel(&server->session_pool, NULL, SIGKILL);
            return;
        }
    }
}

static int serve(Server *server, LineReader *reader)
{
    SCOPED_LOOP loop = NEW_LOOP;
    while (serve_client(server, reader, &loop))
        continue;
    end_all_calls(server, reader, &loop);
    pool_close(&server->pool);
    pool_close(&server->session_pool);
    sessions_close(&server->sessions, &server->front);
    if (server->owns_sandbox && !server->options->applies && !server->calls)
        drop_if_unchanged(server->front.own->state, server->sandbox);
    /* The client may have stopped reading for good. */
    sink_flush(&server->out, cancelling_signal() ? server->front.cancellation : STDIN_FILENO);
    if (!sink_flush(&server->front.records, server->front.cancellation))
        warn_user("cannot write the records: %s", strerror(server->front.records.error));
    if (reader->error)
        warn_user("cannot read the client's messages: %s", strerror(reader->error));
    return cancelling_signal()                            ? EXIT_SIGNAL_BASE + cancelling_signal()
           : reader->error || server->front.records.error ? EXIT_JAILEXEC_FAILED
                                                          : 0;
}

/* Starts the operator's session, unless it lives. */
static bool attach_given_session(Server *server, Error *error)
{
    if (!server->options->session.name)
        return true;
    KnownSession *session = sessions_add(&server->sessions, server->options->session.name, error);
    if (!session)
        return false;
    session->is_given = true;
    session->records.fd = session_attach(server->options, error);
    if (session->records.fd >= 0)
        return true;
    sessions_forget(session, &server->front.records);
    return false;
}

int serve_mcp(Arena *arena, RunOptions *options, McpOptions mcp)
{
    Server server = {options, mcp, .owns_sandbox = !options->sandbox && !options->session.name,
                     .out = {.fd = STDOUT_FILENO}, .shared = UNSHARED_SANDBOX};
    LineReader reader = {STDIN_FILENO, REQUEST_LIMITS};
    Error error;
    server.sandbox = options->sandbox ? options->sandbox : options->session.name;
    options->keeps_workspace_mode = !options->sandbox && !options->applies;
    options->session.owner = getpid();
    if (server.owns_sandbox)
        server.sandbox = options->sandbox = arena_format(arena, "mcp-%s", request_new(arena).id);
    bool is_open =
        front_open(&server.front, options, &error) &&
        ((server.front.cancellation = open_cancellation()) >= 0 || fail_errno(&error, "cannot wait for signals")) &&
        attach_given_session(&server, &error);
    server.front.records.fd = options->audit_fd;
    server.tools = load_tools(mcp.offers_tasks);
    open_pools(&server);
    if (!is_open)
        warn_user("%s", error.message);
    int status = is_open ? serve(&server, &reader) : EXIT_JAILEXEC_FAILED;
    json_decref(server.tools.definitions);
    lines_close(&reader);
    queue_free(&server.out.pending);
    front_close(&server.front);
    return status;
}
