#include "session/live/worker.h"

#include "audit/record/seal.h"
#include "base/fd.h"
#include "session/decide.h"
#include "session/live/command.h"
#include "session/live/connection.h"
#include "session/steps.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    Session *session;
    Language interpreter;
    Link link;
    LiveCommand command;
    /* These two are about the interpreter that lives. */
    char memory[CELL_MEMORY_MAX + 1];
    char search_path[2 * 32 + 1]; /* a digest of the shell's, at its latest cell */
} Worker;

/* Bash stands for any worker that keeps no interpreter. */
static Language interpreter_for(const Use *use, Language language)
{
    return language == LANGUAGE_UNKNOWN || !may_use_interpreter(&use->call) ? LANGUAGE_BASH : language;
}

static void recall_cells(Worker *worker, Use *use)
{
    Run *run = use->run;
    if (worker->interpreter == LANGUAGE_BASH)
        return;
    if (run->submission.language == LANGUAGE_UNKNOWN)
        run->submission.language = worker->interpreter;
    run->cells.is_cell = true;
    run->cells.memory = (CellMemory){worker->command.use ? worker->memory : NULL, worker->command.has_failed_cell};
}

static void note_cell(Worker *worker, Use *use)
{
    Run *run = use->run;
    const char *path = shell_entry(&use->assignment.shell, "$PATH");
    const char *digest = sha256_of(run->arena, text_of(path ? path : ""));
    if (worker->command.has_lost_variables || use->assignment.has_lost_variables)
        LIST_ADD(run->arena, &run->warnings, "the interpreter had ended, so the variables of earlier cells are lost");
    if (worker->command.use && !equal(digest, worker->search_path))
        LIST_ADD(
            run->arena, &run->warnings,
            arena_format(run->arena,
                         "the shell's PATH has changed, and the interpreter is still the earlier one; to get a new "
                         "one, without its variables, run %s in it",
                         worker->interpreter == LANGUAGE_PYTHON ? "'import os; os._exit(0)'"
                                                                : "'process.kill(process.pid)'"));
    worker->command.has_lost_variables = false;
    memcpy(worker->search_path, digest, sizeof worker->search_path);
    if (run->report->has_memory || !worker->command.use)
        (void)stpcpy(worker->memory, run->report->has_memory ? run->report->memory : "");
}

/* If the session's folder is gone, the server moves it, so that only this call fails. */
static Answer refuse(Worker *worker, Use *use, Reason reason)
{
    Run *run = use->run;
    Settlement settlement =
        link_settle(&worker->link, run->arena, (News){.has_processes = attendance_lives(&worker->command.attendance)});
    run->outcome.session.folder = session_planned_path(worker->session, run->arena, settlement.folder);
    list_extend(run->arena, &run->warnings, settlement.warnings);
    if (use->call.is_preview)
        return (Answer){ANSWER_FAILED, (int)reason, run->error};
    return (Answer){.number = conclude_failure(run, reason, run->error.message)};
}

static Answer answer_call(Worker *worker, Use *use)
{
    Run *run = use->run;
    Reason reason = REASON_NONE;
    if (!use_admit(use, &reason))
        return refuse(worker, use, run->error.code == ERROR_NO_CHECKER ? REASON_HOST : reason);
    recall_cells(worker, use);
    if (!check_request(run))
        return refuse(worker, use, REASON_HOST);
    Language interpreter = interpreter_for(use, run->assessment.language);
    if (interpreter != worker->interpreter)
        return (Answer){ANSWER_ELSEWHERE, (int)interpreter};
    if (use->call.is_preview ||
        (use->call.previews_if_asking && run->assessment.verdict == VERDICT_ASK && is_refused(run)))
        return (Answer){.preview = preview_of(run)};
    if (run->submission.is_check_only)
        return (Answer){.number = report_check(run)};
    if (!pass_the_check(run, true))
        return (Answer){.number = report_result(run)};
    outcome_refuse(&run->outcome, use->assignment.refusal);
    if (use->options.mode != MODE_RUN)
        outcome_decide(&run->outcome, REASON_HOST, "it was not to run here");
    if (channel_has_message(&TRUSTING_CHANNEL(use->assignment.client), 0))
        outcome_decide(&run->outcome, REASON_CANCELLED, "it was cancelled before it began");
    if (run->outcome.reason)
        return (Answer){.number = report_result(run)};
    if (interpreter != LANGUAGE_BASH)
        note_cell(worker, use);
    int status = command_run_call(&worker->command, use, interpreter != LANGUAGE_BASH);
    return (Answer){.number = status, .folder = use->moved_to};
}

/* The server hears first that we are free, so that the client's next call finds this worker. */
static void serve_call(Worker *worker)
{
    LiveCommand *command = &worker->command;
    Use *use = use_enter(worker->session, &worker->link);
    Answer answer = use ? answer_call(worker, use) : (Answer){0};
    bool has_run = use && use == command->use;
    bool has_job = has_run && command_has_job(command);
    Watching watching = has_run ? use->run->plan.watching : WATCH_ALL_FILES;
    if (!has_job)
        link_tell(&worker->link,
                  (News){NEWS_IDLE, .unsaid = use && !has_run ? use->assignment.warnings : (StringList){0}});
    if (use)
        use_leave(use, &answer);
    if (!has_run) {
        use_free(&use);
        return;
    }
    command_go_on(command);
    if (has_job)
        link_tell(&worker->link, (News){NEWS_IDLE});
    if (worker->interpreter == LANGUAGE_BASH && !worker->link.is_ending)
        slot_prepare(&command->attendance.slot, worker->session, &worker->link, watching);
}

/* It was meant for a job that has ended since. */
static void refuse_steering(int *client)
{
    SCOPED_ARENA arena = {0};
    Channel channel = steering_channel(*client);
    if (channel_receive(&channel, &arena, code_steering, &(Steering){0}))
        (void)channel_send(&channel, code_errno, &(int){ESRCH});
    fd_close(client);
}

_Noreturn void worker_serve(Session *session, Language interpreter, int orders, int news)
{
    static Worker worker;
    Link *link = &worker.link;
    worker.session = session;
    worker.interpreter = interpreter;
    *link = (Link){TRUSTING_CHANNEL(orders), TRUSTING_CHANNEL(news)};
    worker.command = NEW_LIVE_COMMAND(link);
    checker_prepare(&session->front.checker);
    while (!link->is_ending) {
        command_await_call(&worker.command);
        if (!link->has_call && !link->is_ending) {
            link_receive(link);
            if (link->order.purpose == PURPOSE_STEER_JOB)
                refuse_steering(&link->order.client);
        }
        if (link->has_call)
            serve_call(&worker);
    }
    checker_stop(&session->front.checker);
    ledger_close(&session->front.ledger);
    _exit(0);
}
