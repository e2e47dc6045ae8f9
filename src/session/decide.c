#include "session/decide.h"

#include "audit/record/diagnostic.h"
#include "base/fd.h"
#include "session/emit.h"
#include "session/source.h"
#include "session/verdict.h"
#include <sys/file.h>

static bool ask_checker(Run *run, Error *error)
{
    const Request *request = run->submission.request;
    CheckInput input = {.language = run->submission.language,
                        .code = run->submission.code,
                        .is_program = request->is_program,
                        .folder = run->admission.start,
                        .variables = request->variables,
                        .is_cell = run->cells.is_cell};
    if (input.is_cell)
        input.memories[input.language] = run->cells.memory;
    if (!request->is_program)
        LIST_ADD(run->arena, &input.argv, request->file ? request->file : "script");
    list_extend(run->arena, &input.argv, request->argv);
    return checker_check(&run->front->checker, &run->admission.context, &input, run->report, error);
}

static void add_finding(Run *run, const char *rule, const char *subject)
{
    Finding finding = make_finding(run->arena, policy_rule(run->submission.policy, rule), subject, run->approved);
    LIST_ADD(run->arena, &run->assessment.findings, finding);
}

static void add_findings_on_caller(Run *run)
{
    bool is_anonymous = !run->submission.agent_is_trusted;
    bool is_unjustified = !run->submission.justification || !text_trim(text_of(run->submission.justification)).length;
    Set shapes = (is_anonymous ? SET_OF(SHAPE_ANONYMOUS) : 0) | (is_unjustified ? SET_OF(SHAPE_UNJUSTIFIED) : 0);
    FOR_EACH (rule, run->submission.policy->rules)
        if (rule->shapes & shapes &&
            rule_is_in_force(rule, run->submission.policy->network, run->submission.policy->workspace_mode))
            add_finding(run, rule->id, "the request");
    if (run->admission.loosening)
        add_finding(run, "request.loosens", run->admission.loosening);
}

bool check_request(Run *run)
{
    Error failure;
    run->assessment = (Assessment){.language = run->submission.language};
    if (ask_checker(run, &failure)) {
        run->assessment.language = run->report->language;
        run->assessment.is_module = run->report->is_module;
        run->assessment.findings = findings_of(run->arena, run->submission.policy, run->report, run->approved);
        run->assessment.findings_omitted = run->report->omitted;
        FOR_EACH (finding, run->assessment.findings)
            locate_in_input(&run->submission, finding);
    } else if (failure.code != ERROR_UNCHECKABLE) {
        return fail(&run->error, "%s", failure.message);
    } else {
        add_finding(run, "syntax", arena_format(run->arena, "code: %s", failure.message));
    }
    if (run->assessment.language == LANGUAGE_UNKNOWN)
        run->assessment.language = LANGUAGE_BASH;
    add_findings_on_caller(run);
    run->assessment.verdict = verdict_of(run->assessment.findings);
    run->assessment.risk = risk_of(run->assessment.findings);
    return true;
}

bool is_refused(const Run *run)
{
    return run->admission.loosening || (run->assessment.verdict != VERDICT_ALLOW && !run->submission.is_audit_only);
}

/* An answer of yes holds for the rest of the run, so that the exec gate does not refuse what was just approved. */
static bool is_approved_on_terminal(Run *run, bool *was_asked)
{
    if (run->assessment.verdict != VERDICT_ASK || run->submission.request->obstacle)
        return false;
    SCOPED_FD terminal = run->front->terminal < 0 ? open_own_terminal() : fd_take(&run->front->terminal);
    bool is_approved = ask_on_terminal(run->arena, &run->event, terminal, run->front->cancellation, was_asked);
    /* A session's client has the same descriptor, and would keep the lock. */
    (void)flock(terminal, LOCK_UN);
    if (!is_approved)
        return false;
    FOR_EACH (finding, run->assessment.findings)
        LIST_ADD(run->arena, &run->approved, finding->rule->id);
    LIST_ADD(run->arena, &run->warnings, "approved on the terminal");
    return true;
}

bool may_run(Run *run)
{
    bool was_asked = false;
    bool allowed = !is_refused(run) || is_approved_on_terminal(run, &was_asked);
    if (!was_asked)
        print_for_people(run, describe_findings(run->arena, &run->event));
    if (allowed)
        return true;
    Outcome *outcome = &run->outcome;
    const Finding *finding = strictest_finding(run->assessment.findings);
    if (finding->rule->action == RULE_DENY)
        outcome_decide(outcome, REASON_POLICY, "%s", finding->message);
    else if (run->submission.request->obstacle)
        outcome_decide(outcome, REASON_APPROVAL, "%s; this needs approval, and %s", finding->message,
                       run->submission.request->obstacle);
    else
        outcome_decide(outcome, REASON_APPROVAL, "%s; %s, so the operator must pass --approve %s", finding->message,
                       was_asked ? "it was not approved" : "there is no terminal to ask on", finding->rule->id);
    outcome->rule = finding->rule->id;
    outcome->hint = finding->hint;
    return false;
}
