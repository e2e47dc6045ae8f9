#include "mcp/calls.h"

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

enum { CALLS_MAX = 1024, OUTPUT_BYTES_KEPT = 16384 };

static Call *task_of(const Server *server, const char *sandbox)
{
    for (Call *call = server->calls; call; call = call->next)
        if (call->tool == TOOL_TASK && call->state != CALL_GONE && equal(call->sandbox, sandbox))
            return call;
    return NULL;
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
    /* A cleanup goes on, because the calls that it has ended rely on it to remove the sandbox. */
    if (call->tool == TOOL_CLEANUP)
        return;
    call->is_dropped = true;
    call->deadline = INFINITY;
    if (call->state != CALL_RUNNING)
        call->state = CALL_GONE;
    else
        pool_cancel(&server->pool, call, SIGTERM);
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
    for (Call *call = server->calls; call != cleanup; call = call->next) {
        if (equal(call->sandbox, cleanup->sandbox) && call->tool != TOOL_CHECK && call->tool != TOOL_CLEANUP) {
            rpc_respond(&server->out, &call->asker, tool_failure("cleanup_sandbox has removed the sandbox"));
            drop_call(server, call);
            call->is_cleaned_up = true;
        }
    }
}

static bool take_session(Server *server, Call *call, Error *error)
{
    const char *name = string_in(call->arguments, "session_id");
    const Call *task = task_of(server, name);
    if ((!task || task->is_dropped) && !equal(name, server->options->sandbox))
        return fail(error, "there is no session '%.100s'; use a session_id that this server has returned", name);
    memcpy(call->sandbox, name, strlen(name) + 1);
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
    const char *name = arena_format(&arena, "task-%s", request_new(&arena).id);
    memcpy(call->sandbox, name, strlen(name) + 1);
    call->deadline = call->start + number_or_default(&server->tools, call->tool, call->arguments, "wait");
    if (!json_object_get(call->arguments, "yolo_level"))
        put_count(call->arguments, "yolo_level",
                  (unsigned)fmin(number_or_default(&server->tools, call->tool, call->arguments, "yolo_level"),
                                 server->mcp.level_max));
    return number_or_default(&server->tools, call->tool, call->arguments, "yolo_level") <= server->mcp.level_max ||
           fail(error, "yolo_level: the operator allows up to %u; more needs their --max-level", server->mcp.level_max);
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
    if (count >= CALLS_MAX && tool != TOOL_CLEANUP) {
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
    memcpy(call->sandbox, server->options->sandbox, strlen(server->options->sandbox) + 1);
    if (tool == TOOL_TASK ? !take_task(server, call, &error)
                          : works_on_files(tool) && !take_session(server, call, &error)) {
        rpc_respond(&server->out, &call->asker, tool_failure(error.message));
        call->state = CALL_GONE;
    }
}

static void start_work(Server *server, Call *call)
{
    SCOPED_ARENA arena = {0};
    bool borrows = runs_in_sandbox(call->tool) && sharing_enter(&server->shared, &call->use);
    call->state = CALL_RUNNING;
    pool_submit(&server->pool, call, job_line(&arena, call, borrows));
}

static int work(void *context, int lines, int control)
{
    Server *server = context;
    return run_job(&server->front, server->options, &server->tools, lines, control);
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
    respond_with(server, call, call);
    /* The arguments may hold large files, which are in the sandbox by now. */
    json_object_clear(call->arguments);
}

Pool pool_for_calls(Server *server)
{
    return (Pool){&server->front, server, work, take_record, end_work, serve_control, .is_single_use = true};
}

/* A cleanup starts after every earlier call on its sandbox has ended, and before any later one starts. */
static bool can_start(const Server *server, const Call *call)
{
    unsigned running = 0;
    bool is_earlier = true;
    for (const Call *other = server->calls; other; other = other->next) {
        is_earlier = is_earlier && other != call;
        running += other->state == CALL_RUNNING;
        if (is_earlier && other->state <= CALL_RUNNING && equal(other->sandbox, call->sandbox) &&
            (call->tool == TOOL_CLEANUP || other->tool == TOOL_CLEANUP))
            return false;
    }
    return (running < server->mcp.jobs || call->tool == TOOL_CLEANUP) &&
           (!runs_in_sandbox(call->tool) || sharing_has_room(&server->shared));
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
               (call->state == CALL_WAITING && call->tool == TOOL_STATUS && server->shared.users)) {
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
