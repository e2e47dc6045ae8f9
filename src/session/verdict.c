#include "session/verdict.h"

#include "audit/record/diagnostic.h"
#include "base/fd.h"
#include "base/secrets.h"
#include "check/value.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

/* Code in which nothing was found is still code. */
#define LEAST_RISK 0.1

Finding make_finding(Arena *arena, const Rule *rule, const char *subject, StringList approved)
{
    const char *message = rule->message ? rule->message : "{} is restricted by the policy";
    return (Finding){.rule = rule,
                     .line = 1,
                     .column = 1,
                     .text = "",
                     .message = replace_text(arena, message, "{}", subject, true),
                     .hint = rule->hint ? replace_text(arena, rule->hint, "{}", subject, true)
                                        : "ask the operator about this rule",
                     .is_approved = rule->action == RULE_ASK && list_contains(approved, rule->id)};
}

FindingList findings_of(Arena *arena, const Policy *policy, const CheckReport *report, StringList approved)
{
    FindingList findings = {0};
    for (const RuleMatch *match = report->findings; match < report->findings + report->count; match++) {
        const char *subject = secrets_trim_cut(arena, match->subject, FINDING_SUBJECT_MAX);
        Finding finding = make_finding(arena, &policy->rules.items[match->rule], subject, approved);
        finding.line = match->line;
        finding.column = match->column;
        finding.text = secrets_trim_cut(arena, match->text, FINDING_TEXT_MAX);
        LIST_ADD(arena, &findings, finding);
    }
    return findings;
}

const Finding *strictest_finding(FindingList findings)
{
    const Finding *strictest = NULL;
    FOR_EACH (finding, findings)
        if (!finding->is_approved && finding->rule->action > (strictest ? strictest->rule->action : RULE_NOTE))
            strictest = finding;
    return strictest;
}

Verdict verdict_of(FindingList findings)
{
    const Finding *strictest = strictest_finding(findings);
    return !strictest ? VERDICT_ALLOW : strictest->rule->action == RULE_ASK ? VERDICT_ASK : VERDICT_DENY;
}

/* Each rule counts once, as an independent chance of harm. */
double risk_of(FindingList findings)
{
    double harmless = 1;
    FOR_EACH (finding, findings) {
        const Finding *first = findings.items;
        while (first->rule != finding->rule)
            first++;
        harmless *= first == finding ? 1 - finding->rule->risk : 1;
    }
    return fmax(LEAST_RISK, 1 - harmless);
}

int open_own_terminal(void)
{
    SCOPED_FD terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp() ? fd_take(&terminal) : -1;
}

bool ask_on_terminal(Arena *arena, const Event *event, int terminal, int cancellation, bool *was_asked)
{
    /* With --jobs, several may want to ask at once. What was typed before the question is no answer to it. */
    *was_asked = terminal >= 0 && lock_or_cancel(terminal, cancellation) && tcflush(terminal, TCIFLUSH) == 0 &&
                 write_all(terminal, describe_findings(arena, event)) && write_all(terminal, text_of("Run it? [y/N] "));
    struct pollfd events[] = {{.fd = terminal, .events = POLLIN}, {.fd = cancellation, .events = POLLIN}};
    if (!*was_asked || TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0 || events[1].revents)
        return false;
    char answer[64];
    ssize_t length = read(terminal, answer, sizeof answer);
    return length > 0 &&
           is_word_in(lower_case(arena, text_copy(arena, text_trim((Text){answer, (size_t)length}))), "y yes");
}
