#include "run/run.h"

#include "base/process.h"
#include "record/diagnostic.h"
#include "run/plan.h"
#include "run/verdict.h"
#include "watch/watch.h"

#include <errno.h>
#include <sys/stat.h>

typedef struct {
    Session *session;
    Arena *arena;
    Dossier dossier;
    Admission admission;
    StringList approved;
    CheckReport *report;
    const char *script;
    JailPlan plan;
    Ground ground;
    Jail jail;
    Error error; /* of the step that last failed */
} Run;

static void say(Run *run, Text text)
{
    if (!run->session->options->is_raw)
        return;
    sink_add(&run->session->raw[1], text);
    sink_flush(&run->session->raw[1], run->session->cancellation);
}

static bool ask_checker(Run *run, Error *error)
{
    const Dossier *dossier = &run->dossier;
    const Request *request = dossier->request;
    CheckInput input = {.language = dossier->language,
                        .code = dossier->code,
                        .is_program = request->is_program,
                        .folder = run->admission.context.workspace};
    if (!request->is_program)
        LIST_ADD(run->arena, &input.argv, request->file ? request->file : "script");
    list_extend(run->arena, &input.argv, request->argv);
    return confined_check(&run->session->confined, &run->admission.context, &input, run->report, error);
}

static void add_remark(Run *run, const char *rule, const char *subject)
{
    Remark remark = make_remark(run->arena, policy_rule(run->dossier.policy, rule), subject, run->approved);
    LIST_ADD(run->arena, &run->dossier.remarks, remark);
}

/* Returns false if the host cannot check at all. Code that breaks the checker is refused. */
static bool check_request(Run *run)
{
    Dossier *dossier = &run->dossier;
    Error failure;
    if (ask_checker(run, &failure)) {
        dossier->language = run->report->language;
        dossier->remarks = remarks_of(run->arena, dossier->policy, run->report, run->approved);
        dossier->remarks_omitted = run->report->omitted;
    } else if (run->session->confined.is_unavailable) {
        return fail(&run->error, "%s", failure.message);
    } else {
        add_remark(run, "syntax", arena_format(run->arena, "code: %s", failure.message));
    }
    if (dossier->language == LANGUAGE_UNKNOWN)
        dossier->language = LANGUAGE_BASH;
    if (run->admission.loosening)
        add_remark(run, "request.loosens", run->admission.loosening);
    dossier->verdict = verdict_of(dossier->remarks);
    dossier->risk = risk_of(dossier->remarks);
    return true;
}

static bool is_refused(const Run *run)
{
    return run->admission.loosening || (run->dossier.verdict != VERDICT_ALLOW && !run->dossier.is_audit_only);
}

/* An answer of yes holds for the rest of the run, so that the exec gate does not refuse what was just approved. */
static bool is_approved_on_terminal(Run *run, bool *was_asked)
{
    if (run->dossier.verdict != VERDICT_ASK ||
        !ask_on_terminal(run->arena, &run->dossier, run->session->cancellation, was_asked))
        return false;
    FOR_EACH (remark, run->dossier.remarks)
        LIST_ADD(run->arena, &run->approved, remark->rule->id);
    LIST_ADD(run->arena, &run->dossier.warnings, "approved on the terminal");
    return true;
}

static bool may_run(Run *run)
{
    bool was_asked = false;
    bool allowed = !is_refused(run) || is_approved_on_terminal(run, &was_asked);
    if (!was_asked)
        say(run, describe_findings(run->arena, &run->dossier));
    if (allowed)
        return true;
    Outcome *outcome = &run->dossier.outcome;
    const Remark *remark = strictest_remark(run->dossier.remarks);
    if (remark->rule->action == RULE_DENY)
        outcome_decide(outcome, REASON_POLICY, "%s", remark->message);
    else
        outcome_decide(outcome, REASON_APPROVAL, "%s; %s, so the operator must pass --approve %s", remark->message,
                       was_asked ? "it was not approved" : "there is no terminal to ask on", remark->rule->id);
    outcome->rule = remark->rule->id;
    outcome->hint = remark->hint;
    return false;
}

static GateVerdict judge_start(void *context, Arena *arena, const CheckInput *start, const Patience *patience)
{
    Run *run = context;
    Error failure;
    GateVerdict verdict = {.violation = {.kind = VIOLATION_EXEC}};
    ConfinedCheck *confined = &run->session->confined;
    confined->patience = patience;
    bool is_judged = confined_check(confined, &run->admission.context, start, run->report, &failure);
    confined->patience = NULL;
    if (!is_judged) {
        verdict.refuses = true;
        verdict.violation.message = arena_string(arena, failure.message);
        return verdict;
    }
    RemarkList remarks = remarks_of(arena, run->dossier.policy, run->report, run->approved);
    const Remark *decisive = strictest_remark(remarks);
    verdict.refuses = decisive;
    FOR_EACH (remark, remarks) {
        if (remark->rule->fatal && !remark->is_approved) {
            decisive = remark;
            verdict.is_fatal = true;
        }
    }
    if (decisive)
        verdict.violation = (Violation){VIOLATION_EXEC, .message = decisive->message, .rule = decisive->rule->id,
                                        .hint = decisive->hint};
    return verdict;
}

static void stream_output(void *context, int stream, Text bytes)
{
    Run *run = context;
    record_output(&run->session->records, &run->dossier, stream, bytes);
}

static void stream_sample(void *context, double seconds, const Usage *usage)
{
    Run *run = context;
    if (!sink_is_full(&run->session->records))
        record_sample(&run->session->records, &run->dossier, seconds, usage);
}

/* One pipe for both keeps their order, where they go to one place and no record needs them apart. */
static bool can_merge_output(const Session *session)
{
    struct stat out;
    struct stat err;
    return session->options->is_raw && session->records.fd < 0 && fstat(session->raw[0].fd, &out) == 0 &&
           fstat(session->raw[1].fd, &err) == 0 && out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

static bool make_plan(Run *run)
{
    if (!plan_jail(run->arena, &run->ground, &run->dossier, &run->plan, &run->script, &run->error))
        return false;
    run->plan.merges_output = can_merge_output(run->session);
    run->dossier.plan = &run->plan;
    run->dossier.workspace = run->admission.prepared->workspace;
    return true;
}

static bool start_jail(Run *run)
{
    Session *session = run->session;
    if (!can_be_workspace(run->admission.prepared->workspace, &run->error) ||
        !session_take_jail(session, &run->jail, &run->error) ||
        !jail_assign_user(run->arena, &run->jail, run->dossier.policy->user, &run->error))
        return false;
    run->ground = ground_survey(run->arena, session->options, &run->admission);
    return ground_prepare(&run->ground, &run->jail.host, session->cancellation, &run->dossier, &run->error) &&
           make_plan(run) && jail_build(run->arena, &run->plan, &run->jail, &run->error);
}

static bool launch(Run *run)
{
    Dossier *dossier = &run->dossier;
    if (!jail_await_ready(run->arena, &run->jail, &run->error))
        return false;
    if (dossier->policy->requires_gate && run->jail.handles[HANDLE_LISTENER] < 0)
        return fail(&run->error,
                    "another seccomp listener is in place, and this profile needs the exec gate; run outside "
                    "the other sandbox, or use the profile medium");
    dossier->landlock_version = run->jail.landlock_version;
    if (run->jail.handles[HANDLE_RELAY] < 0 && run->plan.network > NETWORK_LOOPBACK)
        run->plan.network = NETWORK_LOOPBACK;
    list_extend(run->arena, &dossier->warnings, run->jail.warnings);
    for (; dossier->warnings_shown < dossier->warnings.count; dossier->warnings_shown++)
        warn_user("warning: %s", dossier->warnings.items[dossier->warnings_shown]);
    return jail_launch(run->arena, &run->jail, dossier->argv, dossier->environment, &run->error);
}

static void watch_payload(Run *run)
{
    Session *session = run->session;
    const RunOptions *options = session->options;
    const Request *request = run->dossier.request;
    Watch watch = {
        .jail = &run->jail,
        .plan = &run->plan,
        .policy = run->dossier.policy,
        .limits = &run->dossier.policy->limits,
        .argv = run->dossier.argv,
        .is_interpreter = !request->is_program,
        .is_audit_only = options->is_audit_only,
        .input = request->input,
        .input_text = request->input_text,
        .raw = {options->is_raw ? &session->raw[0] : NULL, options->is_raw ? &session->raw[1] : NULL},
        .records = &session->records,
        .cancellation = session->cancellation,
        .hooks = {run, judge_start, options->streams ? stream_output : NULL, options->streams ? stream_sample : NULL}};
    watch_run(&watch, &run->dossier.outcome);
}

static void check_and_run(Run *run)
{
    Outcome *outcome = &run->dossier.outcome;
    /* The jail is built while the checker works. Nothing starts in it before the verdict. */
    bool is_building = start_jail(run);
    if (!check_request(run)) {
        outcome_decide(outcome, REASON_HOST, "%s", run->error.message);
        return;
    }
    record_check(&run->session->records, &run->dossier);
    if (!sink_flush(&run->session->records, run->session->cancellation))
        outcome_decide(outcome, REASON_HOST, "cannot write the check record");
    if (outcome->reason || !may_run(run))
        return;
    if (cancelling_signal()) {
        outcome_cancel(outcome, cancelling_signal());
        return;
    }
    plan_command(run->arena, &run->admission, run->script, run->report->is_module, &run->dossier);
    if (!is_building || !launch(run)) {
        outcome_decide(outcome, REASON_HOST, "%s", run->error.message);
        return;
    }
    watch_payload(run);
    if (!run->session->options->serves_many)
        confined_dismiss(&run->session->confined);
}

static int flush_records(Session *session, int exit_code)
{
    if (sink_flush(&session->records, session->cancellation))
        return exit_code;
    warn_user("cannot write the records: %s", strerror(session->records.error));
    return EXIT_JAILEXEC_FAILED;
}

static int conclude(Run *run)
{
    Session *session = run->session;
    Outcome *outcome = &run->dossier.outcome;
    if (run->ground.admission)
        ground_conclude(&run->ground, &run->jail, &run->dossier);
    if (!sink_flush(&session->raw[0], session->cancellation) && session->raw[0].error != EPIPE)
        outcome_decide(outcome, REASON_HOST, "cannot write the payload's output: %s", strerror(session->raw[0].error));
    say(run, describe_outcome(run->arena, &run->dossier));
    record_result(&session->records, &run->dossier);
    outcome_free(outcome);
    sink_push(&session->records);
    jail_close(&run->jail);
    ground_close(&run->ground);
    return flush_records(session, outcome->exit_code);
}

static int check_only(Run *run)
{
    Session *session = run->session;
    if (!check_request(run))
        return run_failure(session, run->dossier.request, REASON_HOST, run->error.message);
    record_check(&session->records, &run->dossier);
    say(run, describe_findings(run->arena, &run->dossier));
    if (session->options->mode == MODE_DRY_RUN) {
        run->ground = ground_survey(run->arena, session->options, &run->admission);
        if (!make_plan(run))
            return run_failure(session, run->dossier.request, REASON_HOST, run->error.message);
        plan_command(run->arena, &run->admission, run->script, run->report->is_module, &run->dossier);
        record_plan(&session->records, &run->dossier);
    }
    return flush_records(session, is_refused(run) ? EXIT_REFUSED : 0);
}

int run_failure(Session *session, const Request *request, Reason reason, const char *message)
{
    if (session->options->is_raw)
        warn_user("%s", message);
    record_error(&session->records, request, reason, message);
    return flush_records(session, EXIT_JAILEXEC_FAILED);
}

int run_request(Session *session, const Request *request)
{
    SCOPED_ARENA arena = {0};
    CheckReport *report = arena_alloc_unset(&arena, 1, sizeof *report);
    report->is_module = false;
    Run run = {.session = session,
               .arena = &arena,
               .dossier = {.request = request, .outcome = {.arena = &arena}},
               .approved = list_from(session->options->approved, 0),
               .report = report,
               .ground = {.sandbox = SANDBOX_CLOSED},
               .jail = JAIL_CLOSED};
    if (!admit(session, &arena, &run.dossier, &run.admission, &run.error))
        return run_failure(session, request, REASON_INPUT, run.error.message);

    if (session->options->mode != MODE_RUN)
        return check_only(&run);
    check_and_run(&run);
    return conclude(&run);
}
