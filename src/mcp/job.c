/* A worker: it turns one tool call into a request, and sends it down the path that every request takes. */
#include "base/embed.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "mcp/server.h"
#include "session/run.h"
#include "task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

EMBED_FILE(run_tests, "src/mcp/run-tests.sh")

typedef struct {
    Arena *arena;
    Server *server;
    Session *session;
    int control;
    Tool tool;
    const char *sandbox;
    json_t *arguments;
    const json_t *order;
    Request request;
    Error error;
} Job;

static void answer(Job *job, const char *type, json_t *record)
{
    put_string(record, "type", type);
    sink_add(&job->session->records, json_line(job->arena, record, NULL));
    sink_flush(&job->session->records, -1);
    json_decref(record);
}

/* If the server cannot be told, it has gone, and this process is being killed. */
static void lend(void *context, const int *loan, size_t count)
{
    (void)send_with_fds(((const Job *)context)->control, (Text){&(char){WORD_LOAN}, 1}, loan, count);
}

static Leaving leave(void *context)
{
    const Job *job = context;
    char word = WORD_LEAVING;
    return send_with_fds(job->control, (Text){&word, 1}, NULL, 0) && read_exactly(job->control, &word, 1)
               ? (Leaving)word
               : LEAVES_OTHERS;
}

static json_t *test_script(Job *job)
{
    const char *workspace = job->session->own->context.workspace;
    const char *given = string_in(job->arguments, "path");
    const char *path = path_resolve(job->arena, workspace, given);
    if (!path_within(path, workspace) && !fail(&job->error, "'%.200s' is not in the workspace", given))
        return NULL;
    path = arena_format(job->arena, "./%s", path_below(path, workspace));
    return json_of_text(
        text_of(arena_format(job->arena, "path=%s\n%s", list_shell_quote(job->arena, (StringList){&path, 1, 0}),
                             strchr(embedded_run_tests, '\n') + 1)));
}

/* A tool's default gives way to a lower limit of the operator's. What the caller asks for does not. */
static void cap_timeout(Job *job)
{
    double usual = number_or_default(job->server, job->tool, NULL, "timeout");
    job->request.usual_timeout = json_object_get(job->arguments, "timeout") ? 0 : usual;
}

static bool make_request(Job *job)
{
    json_auto_t *fields = json_object();
    StringList passed = list_split(job->arena, "code language agent_id justification timeout", " ");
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
    if (!request_parse(job->arena, json_line(job->arena, fields, NULL), &job->request, &job->error))
        return false;
    const json_t *approved = json_object_get(job->order, "approved");
    for (size_t index = 0; index < json_array_size(approved); index++)
        LIST_ADD(job->arena, &job->request.approved, json_string_value(json_array_get(approved, index)));
    job->request.obstacle = *string_in(job->order, "obstacle") ? string_in(job->order, "obstacle") : "nobody was asked";
    cap_timeout(job);
    return true;
}

/* Returns whether it has put a question to the server instead of running. */
static bool asks_first(Job *job)
{
    Preview preview;
    if (json_object_get(job->order, "obstacle") || job->tool == TOOL_CHECK ||
        !run_preview(job->session, job->arena, &job->request, &preview, &job->error) || preview.verdict != VERDICT_ASK)
        return false;
    answer(job, "question",
           pack("{so so}", "rules", json_of_strings(preview.rules), "message", json_of_text(preview.question)));
    return true;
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

/* Tasks have a ceiling of their own. Of the command line they keep only what it shows and hides. */
static bool prepare_task(Job *job, RunOptions *options)
{
    const json_t *timeout = json_object_get(job->arguments, "timeout");
    Task task = {job->sandbox, string_in(job->arguments, "task_description"),
                 *string_in(job->arguments, "agent") ? string_in(job->arguments, "agent") : NULL,
                 timeout ? arena_format(job->arena, "%f", json_number_value(timeout)) : NULL,
                 (unsigned)number_or_default(job->server, job->tool, job->arguments, "yolo_level")};
    options->sources.flags = (SettingList){0};
    FOR_EACH (flag, job->server->options->sources.flags)
        if (is_word_in(flag->field->flag, "ro mask env secret allow-private isolation layer"))
            LIST_ADD(job->arena, &options->sources.flags, *flag);
    options->streams = true;
    options->is_audit_only = false;
    options->approved = (StringList){0};
    cap_timeout(job);
    return read_files(job, &task) && task_prepare(job->arena, &task, options, &job->request, &job->error);
}

static bool run_task(Job *job)
{
    RunOptions options = *job->server->options;
    if (!prepare_task(job, &options))
        return false;
    /* The server has found the cgroup. To a worker, the server would look like another manager of it. */
    options.cgroup = "none";
    __attribute__((cleanup(session_close))) Session session;
    if (!session_open(&session, &options, &job->error))
        return false;
    session.records.fd = job->session->records.fd;
    session.cgroups = fd_take(&job->session->cgroups);
    session.cancellation = fd_take(&job->session->cancellation);
    standby_discard(&job->session->standby);
    job->request.obstacle = "a task runs unattended";
    run_request(&session, &job->request);
    return true;
}

static bool do_job(Job *job)
{
    if (job->tool == TOOL_TASK)
        return run_task(job);
    if (job->tool > TOOL_TASK) {
        json_t *found = work_on_files(job->arena, job->session, job->tool, job->sandbox, job->arguments, &job->error);
        if (found)
            answer(job, "answer", found);
        return found;
    }
    job->server->options->mode = job->tool == TOOL_CHECK ? MODE_CHECK : MODE_RUN;
    if (!make_request(job))
        return false;
    if (!asks_first(job))
        run_request(job->session, &job->request);
    return true;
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

/* Neither the client's requests nor its ear may stay open here. */
static bool leave_the_client(Session *session, int lines, int control)
{
    int nothing = open("/dev/null", O_RDWR);
    session->records = (Sink){.fd = lines};
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 &&
           close_all_but((int[]){0, 1, 2, lines, control, session->cancellation, session->cgroups}, 7);
}

/* A signal to an idle worker ends it. Left pending, it would cancel the next call. */
static bool await_job(const Session *session, int control)
{
    struct pollfd events[] = {{control, POLLIN}, {session->cancellation, POLLIN}};
    return TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) > 0 && !cancelling_signal();
}

_Noreturn void run_worker(Server *server, int lines, int control)
{
    Arena arena = {0};
    Job job = {&arena, server, &server->session, control, .request = request_new(&arena)};
    Sharing sharing = {.context = &job, .lend = lend, .leave = leave};
    char word = 0;
    if (!leave_the_client(job.session, lines, control))
        _exit(EXIT_JAILEXEC_FAILED);
    if (poll(&(struct pollfd){control, POLLIN}, 1, 0) == 0)
        session_use_idle_time(job.session);
    if (await_job(job.session, control) && receive_with_fds(control, &word, 1, sharing.loan, LOAN_COUNT) == 1)
        job.order = receive_order(lines);
    job.tool = (Tool)json_integer_value(json_object_get(job.order, "tool"));
    job.sandbox = string_in(job.order, "sandbox");
    job.arguments = json_object_get(job.order, "arguments");
    /* An apply needs the sandbox to itself. */
    job.session->sharing = server->options->applies ? NULL : &sharing;
    if (job.order && !do_job(&job)) {
        if (job.tool > TOOL_TASK)
            answer(
                &job, "answer",
                pack("{ss s{so}}", "status", "error", "reason", "message", json_of_text(text_of(job.error.message))));
        else
            run_failure(job.session, &job.request, REASON_INPUT, job.error.message);
    }
    /* The server answers when this ends, and need not wait for the rest. */
    fd_close(&lines);
    session_close(job.session);
    _exit(0);
}
