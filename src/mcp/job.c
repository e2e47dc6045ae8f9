#include "mcp/job.h"

#include "base/embed.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "mcp/fetch.h"
#include "mcp/lifetime.h"
#include "mcp/sessions.h"
#include "mcp/steer.h"
#include "session/pool.h"
#include "session/run.h"
#include "task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <unistd.h>

EMBED_FILE(run_tests, "src/mcp/run-tests.sh")

#define SHORTEST_WAIT 0.001
#define WAIT_SHARE 0.9 /* of the timeout */

typedef struct {
    Arena *arena;
    Front *front;
    RunOptions *options;
    const Tools *tools;
    int control;
    Tool tool;
    const char *sandbox;
    json_t *arguments;
    const json_t *order;
    Request request;
    Error error;
} Job;

Text job_line(Arena *arena, const Call *call, bool borrows)
{
    const json_t *required = json_object_get(call->arguments, "require_approval");
    const char *obstacle = call->was_asked           ? "the person did not approve it"
                           : json_is_false(required) ? "require_approval is false, so nobody was asked"
                           : call->asker.can_elicit  ? NULL
                                                     : "this client cannot ask a person";
    json_auto_t *job =
        pack("{si sb sb ss ss sO ss* sO*}", "tool", call->tool, "borrows", borrows, "has_terminal",
             call->job_has_terminal, "session", call->session, "sandbox", call->sandbox, "arguments", call->arguments,
             "obstacle", obstacle, "approved", call->is_approved ? json_object_get(call->question, "rules") : NULL);
    return text_trim(json_line(arena, job, NULL));
}

static void answer(Job *job, const char *type, json_t *record)
{
    put_string(record, "type", type);
    sink_add(&job->front->records, json_line(job->arena, record, NULL));
    sink_flush(&job->front->records, -1);
    json_decref(record);
}

/* In a subshell, so that a session's shell stays as it is. */
static json_t *test_script(Job *job)
{
    const char *workspace = job->front->own->context.workspace;
    const char *given = string_in(job->arguments, "path");
    const char *path = path_resolve(job->arena, workspace, given);
    if (!path_within(path, workspace) && !fail(&job->error, "'%.200s' is not in the workspace", given))
        return NULL;
    path = arena_format(job->arena, "./%s", path_below(path, workspace));
    return json_of_text(text_of(arena_format(job->arena, "(\npath=%s\n%s)", shell_quote(job->arena, path),
                                             strchr(embedded_run_tests, '\n') + 1)));
}

/* A tool's default timeout gives way to a lower limit of the operator's. One that the caller asks for does not. */
static void cap_timeout(Job *job)
{
    double usual = number_or_default(job->tools, job->tool, NULL, "timeout");
    job->request.usual_timeout = json_object_get(job->arguments, "timeout") ? 0 : usual;
}

/* A command that is to go on as a job must not meet a timeout first, unless the caller has asked for that one. */
static void take_wait(Job *job)
{
    const json_t *wait = json_object_get(job->arguments, "wait");
    double longest =
        json_object_get(job->arguments, "timeout") ? INFINITY : job->front->own->policy.limits.timeout * WAIT_SHARE;
    job->request.keeps_input_open = wait;
    if (!wait)
        return;
    job->request.wait = fmax(SHORTEST_WAIT, fmin(json_number_value(wait), longest));
    job->request.usual_timeout = 0;
}

static bool make_request(Job *job)
{
    json_auto_t *fields = json_object();
    StringList passed = list_split(
        job->arena,
        is_file_operation(job->tool) ? "path data data_base64" : "code language agent_id justification timeout cwd tty",
        " ");
    FOR_EACH (key, passed)
        if (json_object_get(job->arguments, *key))
            put(fields, *key, json_incref(json_object_get(job->arguments, *key)));
    if (job->tool == TOOL_COMMAND || job->tool == TOOL_TESTS) {
        json_t *code =
            job->tool == TOOL_TESTS ? test_script(job) : json_incref(json_object_get(job->arguments, "command"));
        if (!code)
            return false;
        put(fields, "code", code);
        put_string(fields, "language", LANGUAGE_NAMES[LANGUAGE_BASH]);
    }
    if (job->tool == TOOL_TESTS && *string_in(job->order, "session"))
        put_string(fields, "cwd", job->front->own->context.workspace);
    if (is_file_operation(job->tool))
        put_string(fields, "op", name_of_file_operation(job->tool == TOOL_READ_FILE ? FILE_READ : FILE_WRITE));
    if (!request_or_op_parse(job->arena, json_line(job->arena, fields, NULL), &job->request, &(Op){0}, &job->error))
        return false;
    const json_t *approved = json_object_get(job->order, "approved");
    for (size_t index = 0; index < json_array_size(approved); index++)
        LIST_ADD(job->arena, &job->request.approved, json_string_value(json_array_get(approved, index)));
    job->request.obstacle = *string_in(job->order, "obstacle") ? string_in(job->order, "obstacle") : "nobody was asked";
    cap_timeout(job);
    take_wait(job);
    return true;
}

static bool may_ask(const Job *job)
{
    return !json_object_get(job->order, "obstacle") && job->tool != TOOL_CHECK;
}

/* Returns whether it has sent the server a question for the person. */
static bool passes_on_question(Job *job, Preview preview)
{
    if (preview.verdict == VERDICT_ASK)
        answer(job, "question",
               pack("{so so}", "rules", json_of_strings(preview.rules), "message", json_of_text(preview.question)));
    return preview.verdict == VERDICT_ASK;
}

static bool asks_first(Job *job)
{
    Preview preview;
    return may_ask(job) && run_preview(job->front, job->arena, &job->request, &preview, &job->error) &&
           passes_on_question(job, preview);
}

static bool read_files(Job *job, Task *task)
{
    const json_t *files = json_object_get(job->arguments, "files");
    for (size_t index = 0; index < json_array_size(files); index++) {
        const json_t *file = json_array_get(files, index);
        Text encoded = text_of(string_in(file, "content"));
        char *bytes = arena_alloc_unset(job->arena, encoded.length + 1, 1);
        size_t length = 0;
        if (sodium_base642bin((unsigned char *)bytes, encoded.length, encoded.start, encoded.length,
                              " \t\r\n=", &length, NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
            return fail(&job->error, "the content of '%.200s' is not base64", string_in(file, "path"));
        LIST_ADD(job->arena, &task->files, (TaskFile){string_in(file, "path"), {bytes, length}});
    }
    return true;
}

/* Tasks have limits of their own. From the command line they keep only the options that show and hide things. */
static bool prepare_task(Job *job, RunOptions *options)
{
    const json_t *timeout = json_object_get(job->arguments, "timeout");
    Task task = {job->sandbox, string_in(job->arguments, "task_description"),
                 *string_in(job->arguments, "agent") ? string_in(job->arguments, "agent") : NULL,
                 timeout ? arena_format(job->arena, "%f", json_number_value(timeout)) : NULL,
                 (unsigned)number_or_default(job->tools, job->tool, job->arguments, "yolo_level")};
    options->sources.flags = (SettingList){0};
    FOR_EACH (flag, job->options->sources.flags)
        if (is_word_in(flag->field->flag, "ro mask env secret credential allow-http deny-host allow-private "
                                          "lend-socket isolation layer image root"))
            LIST_ADD(job->arena, &options->sources.flags, *flag);
    options->streams = true;
    options->is_audit_only = false;
    options->approved = (StringList){0};
    cap_timeout(job);
    return read_files(job, &task) && task_prepare(job->arena, &task, options, &job->request, &job->error);
}

static bool run_task(Job *job)
{
    RunOptions options = *job->options;
    if (!prepare_task(job, &options))
        return false;
    /* The server has found the cgroup. To a worker, the server would look like another manager of it. */
    options.cgroup = "none";
    __attribute__((cleanup(front_close))) Front front;
    if (!front_open(&front, &options, &job->error))
        return false;
    front.records.fd = job->front->records.fd;
    front.cgroups = fd_take(&job->front->cgroups);
    front.cancellation = fd_take(&job->front->cancellation);
    standby_discard(&job->front->standby);
    job->request.obstacle = "a task runs unattended";
    run_request(&front, &job->request);
    return true;
}

static bool run_in_sandbox(Job *job)
{
    __attribute__((cleanup(sharing_close))) Sharing sharing;
    if (!sharing_open(&sharing, &job->control, json_is_true(json_object_get(job->order, "borrows"))))
        return fail_errno(&job->error, "cannot join the calls that run in the sandbox");
    /* An apply needs the sandbox to itself. */
    job->front->sharing = job->options->applies ? NULL : &sharing;
    run_request(job->front, &job->request);
    job->front->sharing = NULL;
    return true;
}

static bool run_in_session(Job *job)
{
    if (may_ask(job))
        (void)passes_on_question(job, session_run_unless_asking(job->front, job->arena, &job->request));
    else
        run_request(job->front, &job->request);
    return true;
}

static json_t *steer_job(Job *job)
{
    const SessionOptions *session = &job->options->session;
    JobName name = {job->front->own->state, session->name, job_in(string_in(job->arguments, "job_id"))};
    uint64_t limit = job->front->own->policy.limits.max_output;
    Typing typing = {text_of(string_in(job->arguments, "data")), json_is_true(json_object_get(job->arguments, "eof")),
                     json_is_true(json_object_get(job->order, "has_terminal")),
                     number_or_default(job->tools, job->tool, job->arguments, "wait")};
    return job->tool == TOOL_STOP_JOB ? stop_job(name, limit, &job->error)
                                      : type_into_job(name, typing, limit, &job->error);
}

/* For the tools that run nothing. */
static json_t *find_answer(Job *job)
{
    if (steers_job(job->tool))
        return steer_job(job);
    if (job->tool == TOOL_START_SESSION)
        return start_session(job->arena, job->front, job->control, &job->error);
    if (job->tool == TOOL_STOP_SESSION)
        return stop_session(job->arena, job->front, &job->error);
    if (job->tool == TOOL_CLEANUP && job->options->session.name && !end_session(job->front, &job->error))
        return NULL;
    return work_on_files(job->arena, job->front, job->tool, job->sandbox, job->arguments, &job->error);
}

static bool makes_request(Tool tool)
{
    return runs_request(tool) || tool == TOOL_CHECK || tool == TOOL_TASK;
}

static bool do_job(Job *job)
{
    if (job->tool == TOOL_TASK)
        return run_task(job);
    if (!makes_request(job->tool)) {
        json_t *found = find_answer(job);
        if (found)
            answer(job, "answer", found);
        return found;
    }
    if (!make_request(job))
        return false;
    return job->options->session.name ? run_in_session(job) : asks_first(job) || run_in_sandbox(job);
}

static json_t *receive_order(int lines)
{
    Queue order = {0};
    while ((!order.length || text_end(queue_content(&order))[-1] != '\n') && queue_read(&order, lines) > 0)
        continue;
    json_t *parsed = json_loadb(queue_content(&order).start, order.length, 0, NULL);
    queue_free(&order);
    return parsed;
}

/* A worker must neither read the client's requests nor keep its output open. */
static bool detach_from_client(void)
{
    SCOPED_FD nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0;
}

static void report_failure(Job *job)
{
    if (!makes_request(job->tool))
        answer(job, "answer",
               pack("{ss s{so}}", "status", "error", "reason", "message", json_of_text(text_of(job->error.message))));
    else
        run_failure(job->front, &job->request, REASON_INPUT, job->error.message);
}

/* Only start_session starts a session: one that has ended must not come back empty, in silence. */
static void settle_options(Job *job)
{
    RunOptions *options = job->options;
    const char *session = string_in(job->order, "session");
    options->mode = job->tool == TOOL_CHECK ? MODE_CHECK : MODE_RUN;
    options->session.name = *session ? session : NULL;
    options->session.must_exist = job->tool != TOOL_START_SESSION;
    if (job->tool == TOOL_START_SESSION)
        options->sandbox = NULL;
}

/* Returns false if the server has no more jobs. */
static bool take_order(Front *front, RunOptions *options, const Tools *tools, int lines, int control)
{
    SCOPED_ARENA arena = {0};
    json_auto_t *order = receive_order(lines);
    if (!order)
        return false;
    RunOptions usual = *options;
    Job job = {&arena,
               front,
               options,
               tools,
               control,
               .tool = (Tool)json_integer_value(json_object_get(order, "tool")),
               .sandbox = string_in(order, "sandbox"),
               .arguments = json_object_get(order, "arguments"),
               .order = order,
               .request = request_new(&arena)};
    settle_options(&job);
    if (!do_job(&job))
        report_failure(&job);
    pool_end_job(front);
    *options = usual;
    return true;
}

/* A signal ends an idle worker with its job unread. Left pending, it would cancel the next call. */
int run_job(Front *front, RunOptions *options, const Tools *tools, int lines, int control)
{
    if (!detach_from_client() || !await_request(front, lines) || cancelling_signal())
        return EXIT_JAILEXEC_FAILED;
    (void)take_order(front, options, tools, lines, control);
    return 0;
}

int run_session_jobs(Front *front, RunOptions *options, const Tools *tools, int lines, int control)
{
    struct pollfd awaited[] = {{lines, POLLIN}, {front->cancellation, POLLIN}};
    if (!detach_from_client())
        return EXIT_JAILEXEC_FAILED;
    while (TEMP_FAILURE_RETRY(poll(awaited, COUNT_OF(awaited), -1)) > 0 && !cancelling_signal() &&
           take_order(front, options, tools, lines, control))
        continue;
    return 0;
}
