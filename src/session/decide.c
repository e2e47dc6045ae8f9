/* Whether code may run: before the run, and at each program that it starts. */
#include "session/steps.h"

#include "audit/record/diagnostic.h"
#include "session/verdict.h"

static bool ask_checker(Run *run, Error *error)
{
    const Dossier *dossier = &run->dossier;
    const Request *request = dossier->request;
    CheckInput input = {.language = dossier->language,
                        .code = dossier->code,
                        .is_program = request->is_program,
                        .folder = run->admission.prepared->start};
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

static void add_remarks_on_caller(Run *run)
{
    const Dossier *dossier = &run->dossier;
    bool is_anonymous = !dossier->agent_is_trusted;
    bool is_unjustified = !dossier->justification || !text_trim(text_of(dossier->justification)).length;
    Set shapes = (is_anonymous ? SET_OF(SHAPE_ANONYMOUS) : 0) | (is_unjustified ? SET_OF(SHAPE_UNJUSTIFIED) : 0);
    FOR_EACH (rule, dossier->policy->rules)
        if (rule->shapes & shapes && rule_is_in_force(rule, dossier->policy->network, dossier->policy->workspace_mode))
            add_remark(run, rule->id, "the request");
    if (run->admission.loosening)
        add_remark(run, "request.loosens", run->admission.loosening);
}

bool check_request(Run *run)
{
    Dossier *dossier = &run->dossier;
    Error failure;
    dossier->remarks = (RemarkList){0};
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
    add_remarks_on_caller(run);
    dossier->verdict = verdict_of(dossier->remarks);
    dossier->risk = risk_of(dossier->remarks);
    return true;
}

bool is_refused(const Run *run)
{
    return run->admission.loosening || (run->dossier.verdict != VERDICT_ALLOW && !run->dossier.is_audit_only);
}

/* An answer of yes holds for the rest of the run, so that the exec gate does not refuse what was just approved. */
static bool is_approved_on_terminal(Run *run, bool *was_asked)
{
    if (run->dossier.verdict != VERDICT_ASK || run->dossier.request->obstacle ||
        !ask_on_terminal(run->arena, &run->dossier, run->session->cancellation, was_asked))
        return false;
    FOR_EACH (remark, run->dossier.remarks)
        LIST_ADD(run->arena, &run->approved, remark->rule->id);
    LIST_ADD(run->arena, &run->dossier.warnings, "approved on the terminal");
    return true;
}

bool may_run(Run *run)
{
    bool was_asked = false;
    bool allowed = !is_refused(run) || is_approved_on_terminal(run, &was_asked);
    if (!was_asked)
        print_for_people(run, describe_findings(run->arena, &run->dossier));
    if (allowed)
        return true;
    Outcome *outcome = &run->dossier.outcome;
    const Remark *remark = strictest_remark(run->dossier.remarks);
    if (remark->rule->action == RULE_DENY)
        outcome_decide(outcome, REASON_POLICY, "%s", remark->message);
    else if (run->dossier.request->obstacle)
        outcome_decide(outcome, REASON_APPROVAL, "%s; this needs approval, and %s", remark->message,
                       run->dossier.request->obstacle);
    else
        outcome_decide(outcome, REASON_APPROVAL, "%s; %s, so the operator must pass --approve %s", remark->message,
                       was_asked ? "it was not approved" : "there is no terminal to ask on", remark->rule->id);
    outcome->rule = remark->rule->id;
    outcome->hint = remark->hint;
    return false;
}

GateVerdict judge_start(void *context, Arena *arena, const CheckInput *start, const Patience *patience)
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
