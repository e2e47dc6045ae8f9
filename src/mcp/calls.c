#include "mcp/calls.h"

#include "base/fd.h"
#include "mcp/approval.h"
#include "mcp/job.h"
#include "mcp/results.h"
#include "task/task.h"

#include <assert.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#define PROGRESS_INTERVAL 0.5

enum { CALLS_MAX = 1024, STEERING_CALLS_MAX = 32, OUTPUT_BYTES_KEPT = 16384 };

static Call *task_of(const Server *server, const char *sandbox)
{
    for (Call *call = server->calls; call; call = call->next)
        if (call->tool == TOOL_TASK && call->state != CALL_GONE && equal(call->sandbox, sandbox))
            return call;
    return NULL;
}

static Pool *pool_of(Server *server, const Call *call)
{
    return *call->session && !works_on_files(call->tool) ? &server->session_pool : &server->pool;
}

static bool shares_sandbox(const Call *call)
{
    return runs_request(call->tool) && !*call->session;
}

static void set_name(char *place, const char *name)
{
    assert(strlen(name) <= SANDBOX_NAME_MAX);
    memcpy(place, name, strlen(name) + 1);
}

static void respond_with(Server *server, Call *asking, const Call *answering)
{
    if (asking->asker.id)
        rpc_respond(&server->out, &asking->asker, result_of_call(&server->tools, answering));
    asking->deadline = INFINITY;
}

void drop_call(Server *server, Call *call)
{
    if (call->state == CALL_ASKING)
        withdraw_question(&server->out, call);
    rpc_release(&server->out, &call->asker);
    /* A cleanup goes on, because the calls that it has ended rely on it to remove the sandbox. A start goes on
     * too, and end_work then undoes it. */
    if (ends_sandbox_use(call->tool) || call->tool == TOOL_START_SESSION)
        return;
    call->is_dropped = true;
    call->deadline = INFINITY;
    if (call->state != CALL_RUNNING)
        call->state = CALL_GONE;
    else
        pool_cancel(pool_of(server, call), call, SIGTERM);
}

void cancel_request(Server *server, const json_t *id)
{
    for (Call *call = server->calls; call; call = call->next)
        if (json_equal(call->asker.id, id))
            drop_call(server, call);
}

/* Ends every earlier call that uses the sandbox, and answers those that are waited for. */
static void clear_sandbox(Server *server, const Call *cleanup)
{
    const char *why = cleanup->tool == TOOL_CLEANUP ? "cleanup_sandbox has removed the sandbox"
                                                    : "stop_session has ended the session";
    for (Call *call = server->calls; call != cleanup; call = call->next) {
        if (equal(call->sandbox, cleanup->sandbox) && call->tool != TOOL_CHECK && !ends_sandbox_use(call->tool)) {
            rpc_respond(&server->out, &call->asker, tool_failure(why));
            drop_call(server, call);
            call->is_cleaned_up = true;
        }
    }
}

static bool refuse_name(const char *name, Error *error)
{
    return fail(error, "there is no session '%.100s': it has ended, or this server has not returned that session_id",
                name);
}

/* The connection's own id stands for the operator's session, if there is one. */
static KnownSession *session_named(Server *server, const char *name)
{
    const char *given = server->options->session.name;
    return sessions_find(&server->sessions, given && equal(name, server->sandbox) ? given : name);
}

static void enter_session(const Server *server, Call *call, const KnownSession *session)
{
    set_name(call->session, session->name);
    set_name(call->sandbox, session->is_given ? server->sandbox : session->name);
}

static bool enter_live_session(const Server *server, Call *call, const KnownSession *session, Error *error)
{
    enter_session(server, call, session);
    return !session->has_ended ||
           fail(error, "the session '%s' has ended, with its variables and jobs; call start_session for a new one",
                session->name);
}

static bool take_new_session(Server *server, Call *call, Error *error)
{
    SCOPED_ARENA arena = {0};
    if (server->options->applies)
        return fail(error, "the operator has each call applied (--apply), which a session cannot do; work without one");
    if (!server->owns_sandbox && server->options->sandbox)
        return fail(error,
                    "the operator keeps all work in one sandbox (--sandbox), and a new session needs its own; %s",
                    server->options->session.name ? "calls without a session_id are in a session already"
                                                  : "work without one, or ask them to add --session");
    const KnownSession *session =
        sessions_add(&server->sessions, arena_format(&arena, "mcp-%s", request_new(&arena).id), error);
    return session && enter_live_session(server, call, session, error);
}

static bool take_request(Server *server, Call *call, Error *error)
{
    const char *name =
        json_object_get(call->arguments, "session_id") ? string_in(call->arguments, "session_id") : server->sandbox;
    const KnownSession *session = session_named(server, name);
    if (session)
        return enter_live_session(server, call, session, error);
    if (!equal(name, server->sandbox))
        return task_of(server, name) ? fail(error, "'%s' is a task, in which nothing else runs", name)
                                     : refuse_name(name, error);
    return !json_object_get(call->arguments, "wait") ||
           fail(error, "wait needs a session; call start_session, and pass the session_id that it returns");
}

static bool take_job(Server *server, Call *call, Error *error)
{
    const char *id = string_in(call->arguments, "job_id");
    const KnownSession *session = sessions_find_by_job(&server->sessions, id);
    if (!session)
        return fail(error, "there is no job '%.200s': its session has ended, or this server has not returned it", id);
    if (json_object_get(call->arguments, "session_id") &&
        session != session_named(server, string_in(call->arguments, "session_id")))
        return fail(error, "that job is in the session '%s'", session->name);
    call->job_has_terminal = json_is_true(json_object_get(session->jobs, id));
    return enter_live_session(server, call, session, error);
}

static bool take_session(Server *server, Call *call, KnownSession *session, Error *error)
{
    enter_session(server, call, session);
    if (!ends_sandbox_use(call->tool))
        return true;
    if (session->is_given)
        return fail(error, "the operator keeps this session, and only they can end it");
    session->has_ended = true;
    clear_sandbox(server, call);
    return true;
}

static bool take_sandbox(Server *server, Call *call, Error *error)
{
    const char *name = string_in(call->arguments, "session_id");
    KnownSession *session = session_named(server, name);
    const Call *task = task_of(server, name);
    if (session)
        return take_session(server, call, session, error);
    if ((!task || task->is_dropped) && !equal(name, server->sandbox))
        return refuse_name(name, error);
    if (call->tool == TOOL_STOP_SESSION)
        return fail(error, "'%s' is not from start_session; cleanup_sandbox ends what runs there", name);
    set_name(call->sandbox, name);
    if (call->tool == TOOL_DOWNLOAD && task && task->state != CALL_FINISHED)
        return fail(error, "the task is still running; call get_sandbox_status with wait until it is not");
    if (call->tool == TOOL_DOWNLOAD && !task && server->shared.users)
        return fail(error, "a call is still running in the sandbox; download when it has ended");
    if (call->tool == TOOL_CLEANUP && !task && (!server->owns_sandbox || server->options->applies))
        return fail(error, "the operator keeps this sandbox, and only they can drop it");
    if (call->tool == TOOL_CLEANUP)
        clear_sandbox(server, call);
    if (call->tool == TOOL_STATUS && task) {
        call->state = CALL_FOLLOWING;
        call->deadline = call->start + number_or_default(&server->tools, call->tool, call->arguments, "wait");
    }
    return true;
}

static bool take_task(const Server *server, Call *call, Error *error)
{
    SCOPED_ARENA arena = {0};
    set_name(call->sandbox, arena_format(&arena, "task-%s", request_new(&arena).id));
    call->deadline = call->start + number_or_default(&server->tools, call->tool, call->arguments, "wait");
    if (!json_object_get(call->arguments, "yolo_level"))
        put_count(call->arguments, "yolo_level",
                  (unsigned)fmin(number_or_default(&server->tools, call->tool, call->arguments, "yolo_level"),
                                 server->mcp.level_max));
    return number_or_default(&server->tools, call->tool, call->arguments, "yolo_level") <= server->mcp.level_max ||
           fail(error, "yolo_level: the operator allows up to %u; more needs their --max-level", server->mcp.level_max);
}

/* Finds where the call is to work. */
static bool take_call(Server *server, Call *call, Error *error)
{
    set_name(call->sandbox, server->sandbox);
    if (call->tool == TOOL_TASK)
        return take_task(server, call, error);
    if (call->tool == TOOL_START_SESSION)
        return take_new_session(server, call, error);
    if (steers_job(call->tool))
        return take_job(server, call, error);
    if (works_on_files(call->tool) || call->tool == TOOL_STOP_SESSION)
        return take_sandbox(server, call, error);
    return take_request(server, call, error);
}

void begin_call(Server *server, Asker *asker, Tool tool, json_t *arguments)
{
    size_t count = 0;
    Call **place = &server->calls;
    for (; *place; place = &(*place)->next, count++) {
        if (json_equal((*place)->asker.id, asker->id)) {
            rpc_fail(&server->out, asker, RPC_INVALID, "a request with this id is under way", NULL);
            return;
        }
    }
    if (count >= CALLS_MAX && !ends_sandbox_use(tool)) {
        rpc_respond(&server->out, asker,
                    tool_failure("1,024 calls and tasks are open; wait for some, or call cleanup_sandbox"));
        return;
    }
    Error error;
    double now = monotonic_now();
    Call *call = *place = memory_or_exit(malloc(sizeof *call));
    *call = (Call){.tool = tool,
                   .arguments = json_incref(arguments),
                   .asker = *asker,
                   .start = now,
                   .deadline = INFINITY,
                   .next_progress = now + PROGRESS_INTERVAL};
    *asker = (Asker){0};
    if (!take_call(server, call, &error)) {
        rpc_respond(&server->out, &call->asker, tool_failure(error.message));
        call->state = CALL_GONE;
    }
}

static void start_work(Server *server, Call *call)
{
    SCOPED_ARENA arena = {0};
    bool borrows = shares_sandbox(call) && sharing_enter(&server->shared, &call->use);
    call->state = CALL_RUNNING;
    pool_submit(pool_of(server, call), call, job_line(&arena, call, borrows));
}

static int work(void *context, int lines, int control)
{
    Server *server = context;
    return run_job(&server->front, server->options, &server->tools, lines, control);
}

static int work_in_sessions(void *context, int lines, int control)
{
    Server *server = context;
    return run_session_jobs(&server->front, server->options, &server->tools, lines, control);
}

static void keep_output(Call *call, const json_t *record)
{
    const json_t *data = json_object_get(record, "data");
    queue_add(&call->output, (Text){json_string_value(data), json_string_length(data)});
    queue_drop(&call->output, call->output.length - MIN(call->output.length, OUTPUT_BYTES_KEPT));
}

static void take_record(void *context, void *job, Text line)
{
    Server *server = context;
    Call *call = job;
    assert(call && call->state == CALL_RUNNING);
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
        sink_add(&server->front.records, line);
}

static bool serve_control(void *context, void *job, int control)
{
    return sharing_serve(&((Server *)context)->shared, &((Call *)job)->use, control);
}

/* The worker that starts a session hands over its attachment, and waits for our byte before it answers. */
static bool take_attachment(void *context, void *job, int control)
{
    KnownSession *session = sessions_find(&((Server *)context)->sessions, ((Call *)job)->session);
    SCOPED_FD attachment = -1;
    if (receive_with_fds(control, &(char){0}, 1, &attachment, 1) != 1 || attachment < 0 || !session)
        return false;
    fd_close(&session->records.fd);
    session->records.fd = fd_take(&attachment);
    return send_with_fds(control, text_of("."), NULL, 0);
}

/* Takes note of a job that the call has left, or of a sandbox that it has removed. */
static void update_session(Server *server, const Call *call)
{
    SCOPED_ARENA arena = {0};
    KnownSession *session = sessions_find(&server->sessions, call->session);
    const char *job = string_in(call->result, "job");
    if (session && runs_request(call->tool) && *job)
        put(session->jobs, job_id_of(&arena, session->name, job),
            json_boolean(json_is_true(json_object_get(call->arguments, "tty"))));
    if (session && ends_sandbox_use(call->tool) && json_is_true(json_object_get(call->result, "removed")))
        sessions_forget(session, &server->front.records);
}

/* For a start that has failed, or whose session_id nobody will learn. */
static void undo_start(Server *server, Call *call)
{
    KnownSession *session = sessions_find(&server->sessions, call->session);
    if (session)
        session->has_ended = true;
    json_decref(call->result);
    call->result = NULL;
    call->tool = TOOL_STOP_SESSION;
    call->state = CALL_WAITING;
}

/* A lost job needs no care here: a call that has no result is answered with a failure. */
static void end_work(void *context, void *job, Text line, bool is_lost)
{
    (void)line, (void)is_lost;
    Server *server = context;
    Call *call = job;
    assert(call->state == CALL_RUNNING);
    sharing_exit(&server->shared, &call->use);
    call->state = call->tool == TOOL_TASK && !call->is_dropped ? CALL_FINISHED : CALL_GONE;
    if (call->question && !call->was_asked && !call->is_dropped) {
        ask_person(&server->out, call);
        return;
    }
    call->seconds = monotonic_now() - call->start;
    bool is_start_in_vain =
        call->tool == TOOL_START_SESSION && (!call->asker.id || !equal(string_in(call->result, "status"), "ok"));
    update_session(server, call);
    respond_with(server, call, call);
    if (is_start_in_vain)
        undo_start(server, call);
    /* The arguments may hold large files, which are in the sandbox by now. */
    json_object_clear(call->arguments);
}

void open_pools(Server *server)
{
    server->pool = (Pool){&server->front, server, work, take_record, end_work, serve_control, .is_single_use = true};
    server->session_pool = (Pool){&server->front, server, work_in_sessions, take_record, end_work, take_attachment};
}

/*
 * A cleanup starts after every earlier call on its sandbox has ended, and before any later one starts. Calls that
 * steer are counted apart, as those that fill --jobs may be waiting for them.
 */
static bool can_start(const Server *server, const Call *call)
{
    unsigned running = 0;
    bool is_earlier = true;
    for (const Call *other = server->calls; other; other = other->next) {
        is_earlier = is_earlier && other != call;
        running += other->state == CALL_RUNNING && steers_job(other->tool) == steers_job(call->tool);
        if (is_earlier && other->state <= CALL_RUNNING && equal(other->sandbox, call->sandbox) &&
            (ends_sandbox_use(call->tool) || ends_sandbox_use(other->tool)))
            return false;
    }
    return (running < (steers_job(call->tool) ? STEERING_CALLS_MAX : server->mcp.jobs) ||
            ends_sandbox_use(call->tool)) &&
           (!shares_sandbox(call) || sharing_has_room(&server->shared));
}

static void report_progress(Server *server, Call *call, const Call *subject, double now)
{
    SCOPED_ARENA arena = {0};
    const char *doing = subject->state == CALL_RUNNING  ? "running"
                        : subject->state == CALL_ASKING ? "waiting for approval"
                                                        : "waiting for its turn";
    call->next_progress = now + PROGRESS_INTERVAL;
    rpc_send(&server->out,
             pack("{ss ss s{sO sf ss}}", "jsonrpc", "2.0", "method", "notifications/progress", "params",
                  "progressToken", call->asker.progress_token, "progress", round((now - call->start) * 10) / 10,
                  "message", arena_format(&arena, "%s, %.0f s", doing, now - subject->start)));
}

static void advance(Server *server, Call *call)
{
    double now = monotonic_now();
    const Call *subject = call->state == CALL_FOLLOWING ? task_of(server, call->sandbox) : call;
    if (!subject) {
        rpc_respond(&server->out, &call->asker, tool_failure("the task was cancelled"));
        call->state = CALL_GONE;
    } else if (call->state == CALL_FOLLOWING && (subject->state == CALL_FINISHED || now >= call->deadline)) {
        respond_with(server, call, subject);
        call->state = CALL_GONE;
    } else if (now >= call->deadline && call->state == CALL_ASKING) {
        drop_call(server, call);
    } else if (now >= call->deadline ||
               (call->state == CALL_WAITING && call->tool == TOOL_STATUS && !*call->session && server->shared.users)) {
        respond_with(server, call, call);
        call->state = call->tool == TOOL_STATUS ? CALL_GONE : call->state;
    } else if (call->asker.progress_token && now >= call->next_progress && !sink_is_full(&server->out)) {
        report_progress(server, call, subject, now);
    }
    if (call->state == CALL_WAITING && can_start(server, call))
        start_work(server, call);
}

static void free_call(const Server *server, Call *call)
{
    if (call->tool == TOOL_TASK && !call->is_cleaned_up)
        drop_if_unchanged(server->front.own->state, call->sandbox);
    json_decref(call->arguments);
    json_decref(call->question);
    json_decref(call->check);
    json_decref(call->result);
    queue_free(&call->output);
    free(call);
}

double advance_calls(Server *server)
{
    double due = INFINITY;
    for (Call **place = &server->calls; *place;) {
        Call *call = *place;
        if (call->state != CALL_GONE)
            advance(server, call);
        if (call->state == CALL_GONE) {
            *place = call->next;
            free_call(server, call);
            continue;
        }
        due =
            fmin(due, fmin(call->deadline,
                           call->asker.progress_token && !sink_is_full(&server->out) ? call->next_progress : INFINITY));
        place = &call->next;
    }
    return due;
}
