#include "session/steps.h"

#include "audit/record/diagnostic.h"
#include "base/fd.h"
#include "base/process.h"

#include <errno.h>

/* Returns whether the payload is to start. */
static bool pass_the_check(Run *run)
{
    Outcome *outcome = &run->dossier.outcome;
    if (!check_request(run)) {
        outcome_decide(outcome, REASON_HOST, "%s", run->error.message);
    } else if (!emit_check(run)) {
        outcome->reason = REASON_NONE;
        outcome_decide(outcome, REASON_HOST, "nothing ran, as the check could not be stored: %s", run->error.message);
        run->visit.ledger = NULL;
    } else if (!sink_flush(&run->session->records, run->session->cancellation)) {
        outcome_decide(outcome, REASON_HOST, "cannot write the check record");
    }
    bool needs_approval = is_refused(run);
    if (outcome->reason || !may_run(run))
        return false;
    if (needs_approval && run->visit.ledger && !ledger_admit(&run->visit, &run->error))
        outcome_decide(outcome, REASON_HOST, "%s", run->error.message);
    if (cancelling_signal())
        outcome_cancel(outcome, cancelling_signal());
    return !outcome->reason;
}

static void check_and_run(Run *run)
{
    /* The plan hides the state folder only if it exists. Opening the ledger says why it could not be made. */
    if (wants_ledger(run) && run->session->own->state)
        (void)make_private_folders(run->arena, run->session->own->state);
    /* The jail is built while the checker works. Nothing starts in it before the verdict. */
    bool is_building =
        run->session->options->mode == MODE_RUN ? start_jail(run) : fail(&run->error, "it was not to run here");
    if (!pass_the_check(run))
        return;
    if (!launch(run, is_building)) {
        outcome_decide(&run->dossier.outcome, run->storage.has_waited_too_long ? REASON_TIMEOUT : REASON_HOST, "%s",
                       run->error.message);
        return;
    }
    watch_payload(run);
    if (!run->session->options->serves_many)
        confined_dismiss(&run->session->confined);
}

static int flush_records(Session *session, int exit_code)
{
    bool is_written = sink_flush(&session->records, session->cancellation);
    ledger_tidy(session->ledger);
    if (is_written)
        return exit_code;
    warn_user("cannot write the records: %s", strerror(session->records.error));
    return EXIT_JAILEXEC_FAILED;
}

static int conclude(Run *run)
{
    Session *session = run->session;
    Outcome *outcome = &run->dossier.outcome;
    if (run->storage.admission)
        storage_conclude(&run->storage, &run->jail, &run->dossier);
    if (!sink_flush(&session->raw[0], session->cancellation) && session->raw[0].error != EPIPE)
        outcome_decide(outcome, REASON_HOST, "cannot write the payload's output: %s", strerror(session->raw[0].error));
    emit_result(run);
    outcome_free(outcome);
    sink_push(&session->records);
    jail_close(&run->jail);
    storage_close(&run->storage);
    return flush_records(session, outcome->exit_code);
}

static int conclude_failure(Run *run, Reason reason, const char *message)
{
    run->dossier.policy = NULL;
    outcome_decide(&run->dossier.outcome, reason, "%s", message);
    /* The result says what matters more, and shows by itself that it is from no ledger. */
    (void)open_ledger(run);
    return conclude(run);
}

static int check_only(Run *run)
{
    run->dossier.is_check_only = true;
    if (!check_request(run) || !emit_check(run))
        return conclude_failure(run, REASON_HOST, run->error.message);
    print_for_people(run, describe_findings(run->arena, &run->dossier));
    if (run->session->options->mode == MODE_DRY_RUN) {
        run->storage = storage_survey(run->arena, run->session->options, &run->admission,
                                      session_isolation(run->session, run->dossier.policy));
        bool is_planned = make_plan(run);
        guard_close(&run->storage.guard);
        run->storage.admission = NULL;
        if (is_planned)
            plan_command(run->arena, &run->admission, run->script, run->report->is_module, &run->dossier);
        if (!is_planned || !emit(run, plan_record(run->arena, &run->dossier)))
            return conclude_failure(run, REASON_HOST, run->error.message);
    }
    return flush_records(run->session, is_refused(run) ? EXIT_REFUSED : 0);
}

/* With "auto", the agent's trust picks the profile, and code that looks risky under it gets the next stricter one. */
static bool admit_by_trust(Run *run, const Prepared *base, Reason *reason)
{
    const TrustSettings *settings = &base->policy.trust;
    const Dossier *dossier = &run->dossier;
    Standing standing = {.trust = settings->start};
    if (dossier->agent_is_trusted && (!open_ledger(run) || !ledger_standing(run->visit.ledger, &base->policy,
                                                                            dossier->agent, &standing, &run->error))) {
        *reason = REASON_HOST;
        return false;
    }
    const char *earned = RISK_LEVEL_NAMES[level_for_trust(settings, standing.trust)];
    if (!admit(run->session, run->arena, earned, NULL, &run->dossier, &run->admission, &run->error))
        return false;
    int level = name_index(RISK_LEVEL_NAMES, dossier->policy->profile);
    /* If the host cannot check, the next attempt says so. */
    if (level <= RISK_HIGH || !check_request(run) || dossier->risk < settings->high_risk)
        return true;
    return admit(run->session, run->arena, earned, RISK_LEVEL_NAMES[level - 1], &run->dossier, &run->admission,
                 &run->error);
}

static bool admit_request(Run *run, Reason *reason)
{
    const char *agent = run->dossier.agent_is_trusted ? run->dossier.agent : NULL;
    const char *profile = policy_profile_for(&run->session->options->sources, agent, &run->error);
    *reason = REASON_INPUT;
    if (!profile || !equal(profile, AUTO_PROFILE))
        return profile && admit(run->session, run->arena, profile, NULL, &run->dossier, &run->admission, &run->error);
    const Prepared *base = session_policy(run->session, profile, agent, &run->error);
    return base && admit_by_trust(run, base, reason);
}

static Run *begin_run(Session *session, Arena *arena, const Request *request)
{
    Run *run = NEW(arena, Run);
    *run = (Run){.session = session,
                 .arena = arena,
                 .dossier = {.request = request, .outcome = {.arena = arena}},
                 .approved = list_from(session->options->approved, 0),
                 .report = arena_alloc_unset(arena, 1, sizeof(CheckReport)),
                 .storage = STORAGE_CLOSED,
                 .jail = JAIL_CLOSED,
                 .visit = {.arena = arena, .dossier = &run->dossier}};
    run->report->is_module = false;
    list_extend(arena, &run->approved, request->approved);
    identify_caller(session->options, arena, &run->dossier);
    return run;
}

int run_failure(Session *session, const Request *request, Reason reason, const char *message)
{
    SCOPED_ARENA arena = {0};
    return conclude_failure(begin_run(session, &arena, request), reason, message);
}

bool run_preview(Session *session, Arena *arena, const Request *request, Preview *preview, Error *error)
{
    Run *run = begin_run(session, arena, request);
    Reason reason = REASON_NONE;
    if (!admit_request(run, &reason) || !check_request(run))
        return fail(error, "%s", run->error.message);
    *preview = (Preview){is_refused(run) ? run->dossier.verdict : VERDICT_ALLOW,
                         .findings = describe_findings(arena, &run->dossier),
                         .question = describe_question(arena, &run->dossier)};
    FOR_EACH (remark, run->dossier.remarks)
        if (remark->rule->action == RULE_ASK && !list_contains(preview->rules, remark->rule->id))
            LIST_ADD(arena, &preview->rules, remark->rule->id);
    return true;
}

int run_request(Session *session, const Request *request)
{
    SCOPED_ARENA arena = {0};
    Run *run = begin_run(session, &arena, request);
    Reason reason = REASON_NONE;
    if (!admit_request(run, &reason))
        return conclude_failure(run, reason, run->error.message);
    if (session->options->mode == MODE_CHECK || session->options->mode == MODE_DRY_RUN)
        return check_only(run);
    check_and_run(run);
    return conclude(run);
}
