#include "audit/record/record.h"

#include "audit/record/envelope.h"
#include "audit/record/folders.h"
#include "audit/record/operation.h"
#include "audit/record/seal.h"
#include "base/secrets.h"
#include "store/changes.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILES_MAX = 1000 };

const char *const STATUS_NAMES[] = {"ok", "failed", "denied", "timeout", "killed", "error", "interrupted", NULL};

static const char *const STREAM_NAMES[] = {"stdout", "stderr"};

static void put_omitted(json_t *record, const char *key, uint64_t count)
{
    if (count)
        put_count(json_object_get(record, "omitted") ? json_object_get(record, "omitted")
                                                     : put_object(record, "omitted"),
                  key, count);
}

/* Names only: a value may be a secret. */
static void put_variables(json_t *record, const char *key, StringList variables)
{
    json_t *names = put_array(record, key);
    FOR_EACH (variable, variables)
        append(names, json_of_text((Text){*variable, strcspn(*variable, "=")}));
}

Text check_record(Arena *arena, const Event *event)
{
    static const char *const verdicts[] = {"allow", "ask", "deny"};
    const Request *request = event->submission->request;
    json_t *record = start_record("check", request);
    put_string(record, "profile", event->submission->policy->profile);
    put_string(record, "policy_sha256", event->submission->policy_sha256);
    put_string(record, "language", request->is_program ? "argv" : LANGUAGE_NAMES[event->assessment->language]);
    put_bytes(record, "code", event->submission->code);
    put_string(record, "sha256", sha256_of(arena, event->submission->code));
    if (request->argv.count)
        put(record, request->is_program ? "argv" : "args", json_of_strings(request->argv));
    put_string(record, "file", request->file);
    put_string(record, "op", name_of_file_operation(request->operation));
    put_string(record, "cwd", request->folder);
    if (request->variables.count)
        put_variables(record, "env", request->variables);
    put_string(record, "verdict", verdicts[event->assessment->verdict]);
    put_rounded(record, "risk_score", event->assessment->risk, 100);

    json_t *findings = put_array(record, "findings");
    FOR_EACH (finding, event->assessment->findings) {
        json_t *item = append_object(findings);
        put_string(item, "rule", finding->rule->id);
        put_string(item, "action", RULE_ACTION_NAMES[finding->rule->action]);
        put_count(item, "line", finding->line);
        put_count(item, "column", finding->column);
        put_string(item, "text", finding->text);
        put_string(item, "message", finding->message);
        put_string(item, "hint", finding->hint);
        put_flag(item, "approved", finding->is_approved);
    }
    put_omitted(record, "findings", event->assessment->findings_omitted);
    if (event->submission->left_out)
        append(put_array(record, "warnings"), json_of_text(text_of(event->submission->left_out)));
    put_flag(record, "check_only", event->submission->is_check_only);
    put_caller(record, event->submission);
    return finish_record(arena, record, request);
}

static StringList what_landlock_lacks(Arena *arena, const JailPlan *plan)
{
    StringList lacks = list_split(
        arena, "own_tmp own_user own_loopback udp ipv6 hidden_metadata musl_dns netlink ping sysv_ipc xattrs sysfs",
        " ");
    if (!plan->has_extra_calls)
        LIST_ADD(arena, &lacks, "inotify");
    return lacks;
}

static void put_isolation(json_t *record, const Event *event)
{
    static const char *const layers[] = {[ISOLATION_NAMESPACES] = "user mount pid net ipc uts cgroup landlock seccomp",
                                         [ISOLATION_LANDLOCK] = "landlock seccomp",
                                         [ISOLATION_NONE] = ""};
    SCOPED_ARENA arena = {0};
    Isolation mode = event->launch->plan->isolation;
    json_t *isolation = put_object(record, "isolation");
    put_string(isolation, "mode", ISOLATION_NAMES[mode]);
    put(isolation, "layers", json_of_strings(list_split(&arena, layers[mode], " ")));
    put_string(isolation, "memory", event->launch->has_cgroup ? "cgroup" : "sampled");
    put_string(isolation, "network",
               mode == ISOLATION_NONE ? "host" : NETWORK_MODE_NAMES[event->launch->plan->network]);
    if (mode == ISOLATION_LANDLOCK)
        put(isolation, "lacks", json_of_strings(what_landlock_lacks(&arena, event->launch->plan)));
    if (event->launch->landlock_version)
        put_count(isolation, "landlock_abi", (unsigned)event->launch->landlock_version);
    StringList lent = {0};
    FOR_EACH (socket, event->launch->plan->lent_sockets)
        LIST_ADD(&arena, &lent, socket->path);
    if (lent.count)
        put(isolation, "lent_sockets", json_of_strings(lent));
}

static void put_image(json_t *record, const JailPlan *plan)
{
    if (!plan->image.name)
        return;
    json_t *image = put_object(record, "image");
    put_string(image, "name", plan->image.name);
    put_string(image, "digest", plan->image.digest);
    put_flag(image, "root", plan->is_root);
}

static json_t *put_workspace(json_t *record, const Event *event)
{
    json_t *workspace = put_object(record, "workspace");
    put_string(workspace, "mode", WORKSPACE_MODE_NAMES[event->submission->policy->workspace_mode]);
    put_string(workspace, "path", event->launch->workspace);
    return workspace;
}

static void put_mounts(json_t *record, const JailPlan *plan)
{
    static const char *const kinds[] = {"system",    "host", "overlay", "copy", "scratch", "device", "proc",
                                        "terminals", "file", "link",    "mask", "pin",     "socket"};
    json_t *mounts = put_array(record, "mounts");
    FOR_EACH (mount, plan->mounts) {
        json_t *item = append_object(mounts);
        put_string(item, "kind", kinds[mount->kind]);
        put_string(item, "path", mount->target);
        put_string(item, "source", mount->kind == MOUNT_SCRATCH ? NULL : mount->source);
        put(item, "writable", json_boolean(mount->writable));
    }
}

Text plan_record(Arena *arena, const Event *event)
{
    const Limits *given = &event->submission->policy->limits;
    json_t *record = start_record("plan", event->submission->request);
    put_string(record, "profile", event->submission->policy->profile);
    put(record, "argv", json_of_strings(event->launch->argv));
    put_count(record, "user",
              event->launch->plan->isolation == ISOLATION_NAMESPACES ? event->launch->plan->user : geteuid());
    put_isolation(record, event);
    put_image(record, event->launch->plan);
    put_workspace(record, event);

    json_t *limits = put_object(record, "limits");
    put_rounded(limits, "timeout_s", given->timeout, 1000);
    put_rounded(limits, "cpu", given->cpu, 1000);
    put_count(limits, "memory_bytes", given->memory);
    put_count(limits, "processes", given->processes);
    put_count(limits, "disk_bytes", given->disk);
    put_count(limits, "max_output_bytes", given->max_output);
    put_count(limits, "connections", given->connections);
    put_count(limits, "upload_bytes", given->upload);
    put(record, "allowed_hosts", json_of_strings(event->submission->policy->reachable_hosts));
    put(record, "denied_hosts", json_of_strings(event->submission->policy->denied_hosts));
    put(record, "allowed_private", json_of_strings(event->submission->policy->private_ranges));
    put(record, "published", json_of_strings(event->submission->policy->published));
    if (policy_inspects(event->submission->policy)) {
        put(record, "credentials", json_of_strings(event->submission->policy->credentials));
        put(record, "allowed_http", json_of_strings(event->submission->policy->http_rules));
    }

    put_variables(record, "environment", event->launch->environment);
    put_mounts(record, event->launch->plan);
    json_t *home = put_array(record, "home");
    FOR_EACH (seed, event->launch->plan->seeds) {
        json_t *item = append_object(home);
        put_string(item, "path", seed->path);
        put_string(item, "source", seed->link);
    }
    put(record, "warnings", json_of_strings(*event->warnings));
    return finish_record(arena, record, event->submission->request);
}

Text output_record(Arena *arena, const Submission *submission, int stream, Text bytes)
{
    json_t *record = start_record("output", submission->request);
    put_string(record, "stream", STREAM_NAMES[stream]);
    put_bytes(record, "data", bytes);
    return finish_record(arena, record, submission->request);
}

Text sample_record(Arena *arena, const Submission *submission, double seconds, const Usage *usage)
{
    json_t *record = start_record("sample", submission->request);
    put_rounded(record, "elapsed_ms", seconds * 1000, 10);
    put_count(record, "cpu_ms", (uint64_t)llround(usage->cpu_seconds * 1000));
    put_count(record, "memory_bytes", usage->memory);
    put_count(record, "disk_bytes", usage->disk);
    put_count(record, "processes", usage->processes);
    return finish_record(arena, record, submission->request);
}

static void put_reason(json_t *record, const Outcome *outcome)
{
    static const char *const kinds[] = {
        [REASON_POLICY] = "policy",       [REASON_APPROVAL] = "approval",
        [REASON_TIMEOUT] = "timeout",     [REASON_CPU] = "cpu",
        [REASON_MEMORY] = "memory",       [REASON_PROCESSES] = "processes",
        [REASON_DISK] = "disk",           [REASON_OUTPUT] = "output",
        [REASON_BEHAVIOUR] = "behaviour", [REASON_CANCELLED] = "cancelled",
        [REASON_INPUT] = "input",         [REASON_HOST] = "host",
        [REASON_RATE] = "rate",           [REASON_QUARANTINE] = "quarantine",
    };
    if (!outcome->reason) {
        put_string(record, "hint", outcome->hint);
        return;
    }
    json_t *reason = put_object(record, "reason");
    put_string(reason, "kind", kinds[outcome->reason]);
    put_string(reason, "message", outcome->message);
    put_string(reason, "rule", outcome->rule);
    put_string(reason, "hint", outcome->hint);
    if (outcome->retry_after)
        put_count(reason, "retry_after_s", outcome->retry_after);
}

static void put_output(json_t *record, const Request *request, const Outcome *outcome)
{
    SCOPED_ARENA arena = {0};
    uint64_t left_out[2];
    for (size_t stream = 0; stream < 2; stream++) {
        Text text = capture_text(&arena, &outcome->output[stream]);
        bool is_data = request->operation && stream == 0;
        if (is_data)
            put_file_result(record, request, outcome, text);
        put_bytes(record, STREAM_NAMES[stream], is_data ? text_of("") : text);
        left_out[stream] = outcome->output[stream].total - text.length;
    }
    put(record, "truncated", json_boolean(left_out[0] || left_out[1]));
    put_omitted(record, "stdout_bytes", left_out[0]);
    put_omitted(record, "stderr_bytes", left_out[1]);
}

static void put_files(json_t *record, FileChanges changes, uint64_t most)
{
    SCOPED_ARENA arena = {0};
    json_t *files = put_array(record, "files");
    ChangedPaths all = {0};
    FOR_EACH (change, changes) {
        if (change_is_implied(changes, change))
            continue;
        const char *kind = !change->before ? "created" : !change->after ? "deleted" : "modified";
        LIST_ADD(&arena, &all, (ChangedPath){change->path, kind});
        if (all.count > most)
            continue;
        json_t *file = append_object(files);
        put_bytes(file, "path", text_of(change->path));
        put_string(file, "change", kind);
        put_flag(file, "folder", S_ISDIR(change->after ? change->after : change->before));
    }
    put_omitted(record, "files", all.count - json_array_size(files));
    if (all.count > most)
        put(record, "files_by_folder", count_by_folder(all));
}

static void put_programs(json_t *record, const Outcome *outcome)
{
    json_t *programs = put_array(record, "programs");
    FOR_EACH (program, outcome->programs) {
        json_t *item = append_object(programs);
        put(item, "argv", json_of_strings(program->argv));
        put_flag(item, "truncated", program->is_cut);
        put_flag(item, "refused", program->was_refused);
    }
    put_omitted(record, "programs", outcome->programs_omitted);
}

static void put_traffic(json_t *record, const Traffic *traffic)
{
    json_t *network = put_array(record, "network");
    FOR_EACH (each, traffic->connections) {
        const Connection *connection = *each;
        json_t *item = append_object(network);
        put_string(item, "host", connection->host);
        put_count(item, "port", connection->port);
        put_count(item, "bytes_sent", connection->sent);
        put_count(item, "bytes_received", connection->received);
        put_count(item, "count", connection->count);
        put_string(item, "address", connection->address);
        put_flag(item, "proxied", connection->is_proxied);
        put_string(item, "error", connection->error);
    }
    put_omitted(record, "network", traffic->omitted);
    json_t *http = traffic->requests.count ? put_array(record, "http") : NULL;
    FOR_EACH (request, traffic->requests) {
        json_t *item = append_object(http);
        put_string(item, "method", request->method);
        put_string(item, "host", request->host);
        put_string(item, "path", request->path);
        if (request->status)
            put_count(item, "status", request->status);
        put_string(item, "credential", request->credential);
    }
    put_omitted(record, "http", traffic->requests_omitted);
}

static void put_violations(json_t *record, const Outcome *outcome)
{
    static const char *const kinds[] = {"exec", "syscall", "file", "network"};
    json_t *violations = put_array(record, "violations");
    FOR_EACH (violation, outcome->violations) {
        json_t *item = append_object(violations);
        put_string(item, "kind", kinds[violation->kind]);
        put_string(item, "target", violation->target);
        put_string(item, "message", violation->message);
        put_string(item, "rule", violation->rule);
        put_string(item, "hint", violation->hint);
        put_count(item, "count", violation->count);
        put_flag(item, "allowed", violation->was_allowed);
        put_flag(item, "harmless", violation->is_harmless);
    }
    put_omitted(record, "violations", outcome->violations_omitted);
}

static void put_session(json_t *record, const Event *event)
{
    const SessionOutcome *session = &event->outcome->session;
    if (!session->name)
        return;
    json_t *where = put_object(record, "session");
    put_string(where, "name", session->name);
    put_string(where, "cwd", session->folder);
    put_string(record, "job", session->job);
    put_flag(record, "running", session->is_running);
    if (session->is_job)
        put_bytes(record, "command",
                  utf8_prefix(secrets_blank(event->outcome->arena, event->submission->code), COMMAND_BYTES_MAX));
    if (session->value.start)
        put(record, "value", json_of_text(session->value));
    json_t *images = session->images.count ? put_array(record, "images") : NULL;
    FOR_EACH (image, session->images) {
        json_t *item = append_object(images);
        put_string(item, "mime_type", image->type);
        put(item, "data_base64", json_of_text(image->base64));
    }
}

static json_t *result_of(const Event *event, const double *trust)
{
    const Outcome *outcome = event->outcome;
    json_t *record = start_record(outcome->session.is_job ? "job" : "result", event->submission->request);
    put_string(record, "status", STATUS_NAMES[outcome->status]);
    put_count(record, "exit_code", (unsigned)outcome->exit_code);
    if (outcome->signal)
        put_count(record, "signal", (unsigned)outcome->signal);
    put_rounded(record, "risk_score", event->assessment->risk, 100);
    put_string(record, "profile", event->submission->policy ? event->submission->policy->profile : NULL);
    put_reason(record, outcome);
    put_output(record, event->submission->request, outcome);
    put_rounded(record, "duration_ms", outcome->seconds * 1000, 10);

    json_t *usage = put_object(record, "usage");
    put_count(usage, "cpu_ms", (uint64_t)llround(outcome->peak.cpu_seconds * 1000));
    put_count(usage, "memory_peak_bytes", outcome->peak.memory);
    put_count(usage, "processes_peak", outcome->peak.processes);
    put_count(usage, "disk_peak_bytes", outcome->peak.disk);
    if (event->launch->has_jail && event->submission->policy) {
        put_isolation(record, event);
        put_image(record, event->launch->plan);
        json_t *workspace = put_workspace(record, event);
        WorkspaceMode mode = event->submission->policy->workspace_mode;
        put(workspace, "kept",
            json_boolean(mode == WORKSPACE_RW || (mode == WORKSPACE_COW && event->workspace->sandbox)));
        put_string(workspace, "sandbox", event->workspace->sandbox);
        put_flag(workspace, "applied", event->workspace->is_applied);
        put_string(workspace, "hint", event->workspace->has_dropped ? HOW_TO_KEEP : NULL);
    }
    put_session(record, event);
    put_files(record, event->workspace->changes, FILES_MAX);
    put_programs(record, outcome);
    if (outcome->killed.count)
        put(record, "killed", json_of_strings(outcome->killed));
    put_traffic(record, &outcome->traffic);
    put_violations(record, outcome);
    if (event->warnings->count)
        put(record, "warnings", json_of_strings(*event->warnings));
    put_caller(record, event->submission);
    if (trust)
        put_rounded(record, "trust", *trust, 1e6);
    return record;
}

Text result_record(Arena *arena, const Event *event, const double *trust)
{
    return finish_record(arena, result_of(event, trust), event->submission->request);
}

Text sandbox_record(Arena *arena, const SandboxReport *report)
{
    json_t *record = start_record("sandbox", NULL);
    put_string(record, "name", report->name);
    put_string(record, "action", report->action);
    put_string(record, "workspace", report->workspace && *report->workspace ? report->workspace : NULL);
    put_string(record, "fork", report->fork);
    if (report->has_summary) {
        put_count(record, "pending", report->pending);
        put_count(record, "bytes", report->bytes);
        put_string(record, "used", format_time(arena, report->used));
    }
    if (report->has_summary || report->applies)
        put_count(record, "applies", report->applies);
    put_flag(record, "busy", report->is_busy);
    put_string(record, "session", report->session);
    if (report->files)
        put_files(record, *report->files, UINT64_MAX);
    if (report->conflicts.count)
        put(record, "conflicts", json_of_strings(report->conflicts));
    if (report->warnings.count)
        put(record, "warnings", json_of_strings(report->warnings));
    return finish_record(arena, record, NULL);
}

/* With REASON_NONE it is a success. */
static json_t *result_without_run(Arena *arena, const Request *request, Reason reason, const char *message)
{
    Outcome outcome = {.arena = arena};
    if (reason)
        outcome_decide(&outcome, reason, "%s", message);
    Event event = {&(Submission){.request = request},
                   &(Assessment){0},
                   &(Launch){0},
                   &outcome,
                   &(WorkspaceResult){0},
                   &(StringList){0}};
    return result_of(&event, NULL);
}

Text error_record(Arena *arena, const Request *request, Reason reason, const char *message)
{
    return finish_record(arena, result_without_run(arena, request, reason, message), request);
}

Text op_record(Arena *arena, const Request *request, const Op *op, int cause, const char *message)
{
    Request label = {request->id, request->id_is_number, request->meta};
    Reason reason = !cause ? REASON_NONE : cause == EACCES ? REASON_POLICY : cause == EIO ? REASON_HOST : REASON_INPUT;
    json_t *record = result_without_run(arena, &label, reason, message);
    put_string(record, "op", op->name);
    put_errno(record, cause);
    if (!cause && op->kind == OP_PUBLISH)
        put_count(record, "host_port", op->ports.host);
    return finish_record(arena, record, &label);
}
