#include "session/run.h"

#include "audit/record/diagnostic.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "session/collect.h"
#include "session/decide.h"
#include "session/emit.h"
#include "session/hint.h"
#include "session/launch.h"
#include "session/live/client.h"
#include "session/steps.h"

#include <errno.h>
#include <unistd.h>

static bool deliver_check(Front *front)
{
    return sink_flush(&front->records, front->cancellation) &&
           (!front->awaits_receipts || steering_await_receipt(front->steering, front->cancellation));
}

bool pass_the_check(Run *run, bool is_checked)
{
    Outcome *outcome = &run->outcome;
    if (!is_checked) {
        outcome_decide(outcome, REASON_HOST, "%s", run->error.message);
    } else if (!emit_check(run)) {
        outcome_decide(outcome, REASON_HOST, "nothing ran, as the check could not be stored: %s", run->error.message);
        run->entry.ledger = NULL;
    } else if (!deliver_check(run->front)) {
        outcome_decide(outcome, REASON_HOST, "cannot write the check record");
    }
    bool needs_approval = is_refused(run);
    if (outcome->reason || !may_run(run))
        return false;
    Refusal refusal = {0};
    bool is_stored = !needs_approval || !run->entry.ledger || ledger_admit(&run->entry, &refusal, &run->error);
    outcome_refuse(outcome, refusal);
    if (!is_stored)
        outcome_decide(outcome, REASON_HOST, "%s", run->error.message);
    if (cancelling_signal())
        outcome_cancel(outcome, cancelling_signal());
    return !outcome->reason;
}

static void check_and_run(Run *run)
{
    /* The plan hides the state folder only if it exists. Opening the ledger says why it could not be made. */
    if (wants_ledger(run) && run->front->own->state)
        (void)make_private_folders(run->arena, run->front->own->state);
    /* The jail is built while the checker works. Nothing starts in it before the verdict. */
    bool is_building =
        run->front->options->mode == MODE_RUN ? start_jail(run) : fail(&run->error, "it was not to run here");
    if (!pass_the_check(run, check_request(run)))
        return;
    if (!launch(run, is_building)) {
        outcome_decide(&run->outcome, run->error.code == ERROR_BUSY ? REASON_TIMEOUT : REASON_HOST, "%s",
                       run->error.message);
        return;
    }
    watch_payload(run);
    find_hint(run);
    /* Whoever waits for our exit gains if these end now. Whoever waits for the result would only lose the cores. */
    if (!run->front->options->serves_many) {
        jail_release(&run->jail);
        checker_dismiss(&run->front->checker);
    } else if (run->storage.guard.files.is_running) {
        jail_release(&run->jail); /* the gate must be gone before the guards look */
    }
}

static int flush_records(Front *front, int exit_code)
{
    bool is_written = sink_flush(&front->records, front->cancellation);
    ledger_tidy(front->ledger);
    if (is_written)
        return exit_code;
    warn_user("cannot write the records: %s", strerror(front->records.error));
    return EXIT_JAILEXEC_FAILED;
}

/* The guards look only after the write, and a file that they have set aside was not written. */
static void fail_undone_write(Run *run)
{
    const Request *request = run->submission.request;
    Outcome *outcome = &run->outcome;
    if (request->operation != FILE_WRITE || outcome->status != STATUS_OK)
        return;
    const char *path = path_resolve(run->arena, run->plan.start, request->argv.items[request->argv.count - 1]);
    FOR_EACH (violation, outcome->violations) {
        if (violation->is_undone && path_within(path, violation->target)) {
            outcome->status = STATUS_FAILED;
            outcome->exit_code = EACCES;
        }
    }
}

static void write_result(Run *run)
{
    Front *front = run->front;
    fail_undone_write(run);
    if (!sink_flush(&front->raw[0], front->cancellation) && front->raw[0].error != EPIPE)
        outcome_decide(&run->outcome, REASON_HOST, "cannot write the payload's output: %s",
                       strerror(front->raw[0].error));
    emit_result(run);
    outcome_free(&run->outcome);
}

int report_result(Run *run)
{
    write_result(run);
    return flush_records(run->front, run->outcome.exit_code);
}

static int conclude(Run *run)
{
    Outcome *outcome = &run->outcome;
    publication_close(&run->publication);
    (void)role_stop(&run->waiting_relay);
    if (run->storage.admission)
        storage_conclude(
            &run->storage, &run->jail,
            &(Collection){run->launch.has_jail, outcome, &run->workspace, &run->warnings, &run->plan, run->began});
    write_result(run);
    sink_push(&run->front->records);
    jail_close(&run->jail);
    storage_close(&run->storage);
    return flush_records(run->front, outcome->exit_code);
}

int conclude_failure(Run *run, Reason reason, const char *message)
{
    Front *front = run->front;
    /* A person who has mistyped a command wants the sentence, and no record. */
    if (reason == REASON_INPUT && !front->options->serves_many && !front->options->is_raw &&
        isatty(front->records.fd)) {
        warn_user("%s", message);
        front->records.fd = -1;
    }
    run->submission.policy = NULL;
    outcome_decide(&run->outcome, reason, "%s", message);
    /* The result says what matters more, and shows by itself that it is from no ledger. */
    (void)open_ledger(run);
    return conclude(run);
}

int report_check(Run *run)
{
    if (!emit_check(run))
        return conclude_failure(run, REASON_HOST, run->error.message);
    print_for_people(run, describe_findings(run->arena, &run->event));
    if (run->front->options->mode == MODE_DRY_RUN) {
        bool is_planned =
            storage_open(run->arena, run->front->options, &run->admission,
                         front_isolation(run->front, run->submission.policy), &run->storage, &run->error) &&
            make_plan(run);
        if (is_planned)
            plan_command(run->arena, storage_plan_request(&run->storage), &run->submission, &run->assessment,
                         run->script, &run->launch, &run->warnings);
        storage_close(&run->storage);
        run->storage.admission = NULL;
        if (!is_planned || !emit(run, plan_record(run->arena, &run->event)))
            return conclude_failure(run, REASON_HOST, run->error.message);
    }
    return flush_records(run->front, is_refused(run) ? EXIT_REFUSED : 0);
}

static int check_only(Run *run)
{
    bool is_checked = check_request(run);
    if (!run->front->options->serves_many)
        checker_dismiss(&run->front->checker);
    return is_checked ? report_check(run) : conclude_failure(run, REASON_HOST, run->error.message);
}

/* With "auto", the agent's trust picks the profile, and code that looks risky under it gets the next stricter one. */
static bool admit_by_trust(Run *run, const Prepared *base, Reason *reason)
{
    const TrustSettings *settings = &base->policy.trust;
    Standing standing = {.trust = settings->start};
    if (run->submission.agent_is_trusted &&
        (!open_ledger(run) ||
         !ledger_standing(run->entry.ledger, &base->policy, run->submission.agent, &standing, &run->error))) {
        *reason = REASON_HOST;
        return false;
    }
    const char *earned = RISK_LEVEL_NAMES[level_for_trust(settings, standing.trust)];
    if (!admit(run->front, run->arena, earned, NULL, &run->submission, &run->admission, &run->error))
        return false;
    int level = name_index(RISK_LEVEL_NAMES, run->submission.policy->profile);
    /* If the host cannot check, the next attempt says so. */
    if (level <= RISK_HIGH || !check_request(run) || run->assessment.risk < settings->high_risk)
        return true;
    return admit(run->front, run->arena, earned, RISK_LEVEL_NAMES[level - 1], &run->submission, &run->admission,
                 &run->error);
}

bool admit_request(Run *run, Reason *reason)
{
    const char *agent = run->submission.agent_is_trusted ? run->submission.agent : NULL;
    const char *profile = policy_profile_for(&run->front->options->sources, agent, &run->error);
    *reason = REASON_INPUT;
    if (!profile || !equal(profile, AUTO_PROFILE))
        return profile && admit(run->front, run->arena, profile, NULL, &run->submission, &run->admission, &run->error);
    const Prepared *base = front_policy(run->front, profile, agent, &run->error);
    return base && admit_by_trust(run, base, reason);
}

Run *begin_run(Front *front, Arena *arena, const Request *request)
{
    Run *run = NEW(arena, Run);
    *run = (Run){
        .front = front,
        .arena = arena,
        .submission = {.request = request},
        .outcome = {.arena = arena},
        .event = {&run->submission, &run->assessment, &run->launch, &run->outcome, &run->workspace, &run->warnings},
        .approved = list_from(front->options->approved, 0),
        .report = arena_alloc_unset(arena, 1, sizeof(CheckReport)),
        .storage = STORAGE_CLOSED,
        .jail = JAIL_CLOSED,
        .entry = {.arena = arena, .event = &run->event}};
    list_extend(arena, &run->approved, request->approved);
    identify_caller(front->options, arena, &run->submission);
    return run;
}

int run_failure(Front *front, const Request *request, Reason reason, const char *message)
{
    SCOPED_ARENA arena = {0};
    return conclude_failure(begin_run(front, &arena, request), reason, message);
}

Preview preview_of(Run *run)
{
    Arena *arena = run->arena;
    Preview preview = {is_refused(run) ? run->assessment.verdict : VERDICT_ALLOW,
                       .findings = describe_findings(arena, &run->event),
                       .question = describe_question(arena, &run->event)};
    FOR_EACH (finding, run->assessment.findings)
        if (finding->rule->action == RULE_ASK && !list_contains(preview.rules, finding->rule->id))
            LIST_ADD(arena, &preview.rules, finding->rule->id);
    return preview;
}

/* A check starts no session, and one that does not live has nothing to add to it. */
bool run_preview(Front *front, Arena *arena, const Request *request, Preview *preview, Error *error)
{
    if (front->options->session.name && session_lives(front->options))
        return session_preview(front->options, arena, request, preview, error);
    Run *run = begin_run(front, arena, request);
    Reason reason = REASON_NONE;
    if (!admit_request(run, &reason) || !check_request(run))
        return fail(error, "%s", run->error.message);
    *preview = preview_of(run);
    return true;
}

int run_request(Front *front, const Request *request)
{
    const RunOptions *options = front->options;
    if (options->session.name && (options->mode == MODE_RUN || session_lives(options)))
        return session_run(front, request);
    if (request->is_background && options->mode == MODE_RUN)
        return run_failure(front, request, REASON_INPUT, "a background job needs a session; add --session NAME");
    SCOPED_ARENA arena = {0};
    Run *run = begin_run(front, &arena, request);
    Reason reason = REASON_NONE;
    if (!admit_request(run, &reason))
        return conclude_failure(run, run->error.code == ERROR_NO_CHECKER ? REASON_HOST : reason, run->error.message);
    if (run->submission.is_check_only)
        return check_only(run);
    check_and_run(run);
    return conclude(run);
}
