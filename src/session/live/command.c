#include "session/live/command.h"

#include "base/fd.h"
#include "base/secrets.h"
#include "session/collect.h"
#include "session/emit.h"
#include "session/hint.h"
#include "session/launch.h"
#include "session/settings.h"
#include "session/steps.h"

#include <sys/param.h>

/* A job's record shows little of its output, as the log has that. */
#define JOB_OUTPUT_MAX (64 * KIB)

#define LOSES_VARIABLES "the interpreter has ended, so its variables are lost; the next cell starts a new one"
#define LOST_FIRST_FOLDER \
    "the session's first folder cannot be entered; if it was replaced, 'jailexec session stop %s' and start again"

static void log_output(void *context, int stream, Text bytes)
{
    const LiveCommand *command = context;
    const Use *use = command->use;
    SCOPED_ARENA arena = {0};
    link_tell(command->attendance.link, (News){NEWS_OUTPUT, .text = bytes});
    if ((use->options.streams || use->call.request.streams) && command->attendance.period == PERIOD_JOB)
        link_tell(command->attendance.link,
                  (News){NEWS_RECORD, .owner = use->assignment.owner,
                         .text = output_record(&arena, &use->run->submission, stream, bytes)});
}

static void report_cpu(void *context, double seconds, const Usage *usage)
{
    Run *run = context;
    (void)seconds;
    outcome_refuse(&run->outcome, ledger_report_cpu(&run->entry, usage->cpu_seconds));
}

/* From here on, nothing of the command's reaches the client. */
static void detach(LiveCommand *command)
{
    Watch *watch = &command->attendance.watch;
    Limits *limits = &command->use->run->admission.policy.limits;
    limits->max_output = MIN(limits->max_output, JOB_OUTPUT_MAX);
    limits->total_output = UINT64_MAX;
    watch->on_sample = report_cpu;
    watch->streams.cancellation = watch->streams.input = -1;
    watch->streams.relays_terminal = false;
    watch->streams.raw[0] = watch->streams.raw[1] = NULL;
    watch->streams.records = &command->nowhere;
    watch->streams.context = command;
    watch->streams.on_output = log_output;
}

static void describe(LiveCommand *command, Use *use)
{
    Attendance *attendance = &command->attendance;
    command->use = use;
    attendance->run = use->run;
    attendance->watch = describe_watch(use->run);
    attendance->watch.jail = &attendance->slot.jail;
    attendance->watch.reports.is_interpreter = command->invocation.is_ours;
    attendance->deadline = use->call.request.is_background && !use->has_own_timeout
                               ? INFINITY
                               : monotonic_now() + use->run->submission.policy->limits.timeout;
    if (use->call.request.is_background)
        detach(command);
}

static void send_cell(LiveCommand *command)
{
    const Use *use = command->use;
    cell_begin(&command->attendance.cell, &(CellOrder){&use->run->submission, use->real_folder, script_in_jail(use),
                                                       use->run->assessment.is_module, !command->attendance.is_kept});
}

static bool start(LiveCommand *command, Use *use, bool is_cell)
{
    Attendance *attendance = &command->attendance;
    Invocation *invocation = &command->invocation;
    Slot *slot = &attendance->slot;
    Run *run = use->run;
    Piping piping = use->options.has_terminal || use->call.request.has_terminal                    ? NO_PIPES
                    : !is_cell && !use->call.request.is_background && can_merge_output(run->front) ? TWO_PIPES
                                                                                                   : THREE_PIPES;
    if (!invocation_open(invocation, use, &attendance->cell) ||
        !slot_take(slot, use->session, attendance->link, run->plan.watching, &run->error) ||
        !slot_run(slot, invocation->command, piping, &run->error) || (is_cell && !slot_keep_streams(slot, &run->error)))
        return false;
    if (invocation->state < 0)
        fd_close(&invocation->command.driver);
    attendance->is_kept = is_cell;
    attendance->saves_state = invocation->state >= 0;
    describe(command, use);
    if (attendance->cell.driver >= 0)
        send_cell(command);
    attendance_begin(attendance, use->session->run->jail.handles[HANDLE_RELAY] >= 0);
    return true;
}

static void end(LiveCommand *command)
{
    attendance_end(&command->attendance);
    invocation_close(&command->invocation);
}

/* An interrupted cell keeps the reason that it has. */
static const char *take_reply(LiveCommand *command)
{
    Attendance *attendance = &command->attendance;
    Outcome *outcome = &attendance->run->outcome;
    CellEnd cell = cell_take_reply(&attendance->cell, outcome);
    command->has_failed_cell = cell.status;
    if (attendance->is_kept && !attendance->has_exited && !outcome->reason) {
        outcome->exit_code = cell.status;
        outcome->status = cell.status ? STATUS_FAILED : STATUS_OK;
    }
    return attendance->is_kept && cell.folder && !equal(cell.folder, command->use->real_folder) ? cell.folder : NULL;
}

static bool is_running(const LiveCommand *command)
{
    const Attendance *attendance = &command->attendance;
    return attendance_lives(attendance) &&
           (attendance->is_kept ? attendance->cell.is_running : !attendance->has_exited);
}

static void take_settlement(const Use *use, const Settlement *settlement)
{
    Run *run = use->run;
    Outcome *outcome = &run->outcome;
    outcome->session.folder = session_planned_path(use->session, run->arena, settlement->folder);
    outcome->session.job = settlement->job ? settlement->job : outcome->session.job;
    FOR_EACH (violation, settlement->violations)
        outcome_add_violation(outcome, *violation);
    list_extend(run->arena, &run->warnings, settlement->warnings);
    if (settlement->failure)
        outcome_decide(outcome, REASON_HOST, "%s", settlement->failure);
}

static bool mentions(Text code, const char *word)
{
    return memmem(code.start, code.length, word, strlen(word));
}

static void explain_job_control(Run *run)
{
    Text code = run->submission.code;
    if (run->outcome.status == STATUS_FAILED && !run->outcome.hint && !mentions(code, " & ") &&
        !mentions(code, "&\n") &&
        (mentions(code, "kill $!") || mentions(code, "wait $!") || mentions(code, "kill %") ||
         mentions(code, "wait %")))
        run->outcome.hint = "each command is a new bash, whose $! and %1 know only its own processes; keep the id in a "
                            "variable, as in 'server & id=$!', or find it with pgrep";
}

/* Completes the outcome of a period, and lets the server take over what lasts. */
static void settle(LiveCommand *command, News end)
{
    Attendance *attendance = &command->attendance;
    Use *use = command->use;
    Run *run = use->run;
    const char *folder = attendance->cell.has_reply ? take_reply(command) : NULL;
    /* A job ends at any moment, so it must not move the session or change its shell under the commands that follow. */
    if (run->outcome.session.is_job) {
        folder = NULL;
        command->invocation.state = -1;
    }
    if (!is_running(command)) {
        attendance_pause(attendance);
        blame_for_pressure(use->session->run, command->pressure, &run->outcome);
        end.changes = invocation_changes(&command->invocation, use);
        settings_conclude(run);
        find_hint(run);
        explain_job_control(run);
    }
    if (attendance->is_kept && !attendance_lives(attendance) && !attendance->link->is_ending)
        LIST_ADD(run->arena, &run->warnings, LOSES_VARIABLES);
    storage_conclude_command(
        &run->storage, &(Collection){true, &run->outcome, &run->workspace, &run->warnings, &run->plan, run->began});
    if (run->outcome.reason == REASON_INPUT && !use->call.request.folder) {
        folder = use->session->first.folder;
        LIST_ADD(run->arena, &run->warnings,
                 equal(folder, use->folder) ? arena_format(run->arena, LOST_FIRST_FOLDER, run->outcome.session.name)
                                            : "the session is back in its first folder");
    }
    end.changes.folder = folder ? folder : end.changes.folder;
    end.has_processes = attendance_lives(attendance);
    const char *real = end.changes.folder ? session_find_folder(use->session, run->arena, end.changes.folder) : NULL;
    use->moved_to = real ? session_planned_path(use->session, run->arena, real) : NULL;
    end.files = run->workspace.changes;
    Settlement settlement = link_settle(attendance->link, run->arena, end);
    take_settlement(use, &settlement);
}

static void write_job_record(LiveCommand *command)
{
    Run *run = command->use->run;
    settle(command, (News){0});
    link_tell(command->attendance.link,
              (News){NEWS_JOB_DONE, .owner = command->use->assignment.owner, .text = store_result(run)});
    ledger_tidy(run->front->ledger);
}

/* Threads and timers run on between two cells. What they do gets a record only if there is something to tell. */
static bool end_interlude(LiveCommand *command)
{
    const Attendance *attendance = &command->attendance;
    const Outcome *outcome = &command->use->run->outcome;
    bool has_acted = outcome->violations.count || outcome->touched.count || outcome->programs.count ||
                     outcome->traffic.connections.count;
    attendance_pause(&command->attendance);
    if (has_acted || (!attendance_lives(attendance) && !attendance->link->is_ending))
        write_job_record(command);
    return has_acted;
}

static void resume(LiveCommand *command, Use *use)
{
    Attendance *attendance = &command->attendance;
    Use *earlier = command->use;
    Outcome *outcome = &use->run->outcome;
    if (end_interlude(command))
        LIST_ADD(&use->arena, &use->run->warnings,
                 arena_format(&use->arena,
                              "since the last cell, the interpreter has used files, programs or the network; "
                              "'jailexec session jobs %s' has that record",
                              outcome->session.name));
    attendance->reports.earlier_cpu_seconds +=
        fmax(earlier->run->entry.reported_cpu_seconds, earlier->run->outcome.peak.cpu_seconds);
    describe(command, use);
    use_free(&earlier);
    if (!slot_renew_streams(&attendance->slot, &use->run->error))
        outcome_decide(outcome, REASON_HOST, "%s", use->run->error.message);
    attendance_renew(attendance);
    if (!outcome->reason)
        send_cell(command);
}

/* As the interpreter's own prompt would. */
static void show_value(Run *run)
{
    const SessionOutcome *session = &run->outcome.session;
    Sink *out = &run->front->raw[0];
    if (!run->front->options->is_raw)
        return;
    if (session->value.start) {
        sink_add(out, session->value);
        sink_add(out, text_of("\n"));
    }
    if (session->images.count && run->front->records.fd < 0)
        LIST_ADD(run->arena, &run->warnings, "an image was not shown, as only records hold images; save it to a file");
}

int command_run_call(LiveCommand *command, Use *use, bool is_cell)
{
    Attendance *attendance = &command->attendance;
    const Request *request = &use->call.request;
    Run *run = use->run;
    use_join(use, is_cell);
    settings_begin_command(run);
    show_warnings(run);
    command->pressure = measure_pressure(use->session->run);
    if (command->use) {
        resume(command, use);
    } else if (!start(command, use, is_cell)) {
        end(command);
        command->use = use;
        outcome_decide(&run->outcome, REASON_HOST, "%s", run->error.message);
        return report_result(run);
    }
    attendance->job = is_cell ? LANGUAGE_NAMES[run->assessment.language] : NULL;
    if (!request->is_background || run->outcome.reason)
        attend(attendance, PERIOD_COMMAND, request->wait ? monotonic_now() + request->wait : INFINITY);
    run->outcome.session.is_running = is_running(command);
    bool starts_job = is_cell ? is_running(command) : attendance_lives(attendance);
    Text code = secrets_blank(run->arena, utf8_prefix(run->submission.code, COMMAND_BYTES_MAX + SECRET_BYTES_MAX));
    settle(command,
           (News){.text = utf8_prefix(code, COMMAND_BYTES_MAX), .starts_job = starts_job, .request_id = request->id});
    show_value(run);
    return report_result(run);
}

bool command_has_job(const LiveCommand *command)
{
    return command->use && command->use->run->outcome.session.job;
}

/* The same run goes on, with a new outcome. */
static void begin_period(LiveCommand *command, const char *job)
{
    Attendance *attendance = &command->attendance;
    Run *run = command->use->run;
    SessionOutcome *session = &run->outcome.session;
    run->entry.reported_cpu_seconds = fmax(run->entry.reported_cpu_seconds, run->outcome.peak.cpu_seconds);
    outcome_free(&run->outcome);
    run->outcome = (Outcome){run->arena, .session = {session->name, session->folder, job, .is_job = true}};
    run->warnings.count = run->warnings_shown = 0;
    run->workspace.changes = (FileChanges){0};
    attendance->job = job;
    attendance->deadline = is_running(command) && command->use->has_own_timeout ? attendance->deadline : INFINITY;
    detach(command);
    attendance->watch.streams.input_text = text_of("");
    attendance->watch.streams.keeps_input_open = false;
    attendance_renew(attendance);
}

void command_go_on(LiveCommand *command)
{
    Attendance *attendance = &command->attendance;
    if (command_has_job(command)) {
        begin_period(command, command->use->run->outcome.session.job);
        attend(attendance, PERIOD_JOB, INFINITY);
        write_job_record(command);
    }
    if (attendance_lives(attendance)) {
        begin_period(command, LANGUAGE_NAMES[command->use->run->assessment.language]);
        return;
    }
    end(command);
    use_free(&command->use);
}

void command_await_call(LiveCommand *command)
{
    if (!command->use)
        return;
    attend(&command->attendance, PERIOD_INTERLUDE, INFINITY);
    if (attendance_lives(&command->attendance))
        return;
    command->has_lost_variables = true;
    (void)end_interlude(command);
    end(command);
    use_free(&command->use);
}
