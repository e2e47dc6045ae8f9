#include "session/verdict.h"

#include "audit/record/diagnostic.h"
#include "base/fd.h"
#include "check/value.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

/* Code in which nothing was found is still code. */
#define LEAST_RISK 0.1

Remark make_remark(Arena *arena, const Rule *rule, const char *subject, StringList approved)
{
    const char *message = rule->message ? rule->message : "{} is restricted by the policy";
    return (Remark){.rule = rule,
                    .line = 1,
                    .column = 1,
                    .text = "",
                    .message = replace_text(arena, message, "{}", subject, true),
                    .hint = rule->hint ? replace_text(arena, rule->hint, "{}", subject, true)
                                       : "ask the operator about this rule",
                    .is_approved = rule->action == RULE_ASK && list_contains(approved, rule->id)};
}

RemarkList remarks_of(Arena *arena, const Policy *policy, const CheckReport *report, StringList approved)
{
    RemarkList remarks = {0};
    for (const Finding *finding = report->findings; finding < report->findings + report->count; finding++) {
        Remark remark = make_remark(arena, &policy->rules.items[finding->rule], finding->subject, approved);
        remark.line = finding->line;
        remark.column = finding->column;
        remark.text = arena_string(arena, finding->text);
        LIST_ADD(arena, &remarks, remark);
    }
    return remarks;
}

const Remark *strictest_remark(RemarkList remarks)
{
    const Remark *strictest = NULL;
    FOR_EACH (remark, remarks)
        if (!remark->is_approved && remark->rule->action > (strictest ? strictest->rule->action : RULE_NOTE))
            strictest = remark;
    return strictest;
}

Verdict verdict_of(RemarkList remarks)
{
    const Remark *strictest = strictest_remark(remarks);
    return !strictest ? VERDICT_ALLOW : strictest->rule->action == RULE_ASK ? VERDICT_ASK : VERDICT_DENY;
}

/* Each rule counts once, as an independent chance of harm. */
double risk_of(RemarkList remarks)
{
    double harmless = 1;
    FOR_EACH (remark, remarks) {
        const Remark *first = remarks.items;
        while (first->rule != remark->rule)
            first++;
        harmless *= first == remark ? 1 - remark->rule->risk : 1;
    }
    return fmax(LEAST_RISK, 1 - harmless);
}

bool ask_on_terminal(Arena *arena, const Dossier *dossier, int cancellation, bool *was_asked)
{
    SCOPED_FD terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
    /* With --jobs, several may want to ask at once. What was typed before the question is no answer to it. */
    *was_asked = terminal >= 0 && tcgetpgrp(terminal) == getpgrp() && lock_or_cancel(terminal, cancellation) &&
                 tcflush(terminal, TCIFLUSH) == 0 && write_all(terminal, describe_findings(arena, dossier)) &&
                 write_all(terminal, text_of("Run it? [y/N] "));
    struct pollfd events[] = {{.fd = terminal, .events = POLLIN}, {.fd = cancellation, .events = POLLIN}};
    if (!*was_asked || TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0 || events[1].revents)
        return false;
    char answer[64];
    ssize_t length = read(terminal, answer, sizeof answer);
    return length > 0 &&
           is_word_in(lower_case(arena, text_copy(arena, text_trim((Text){answer, (size_t)length}))), "y yes");
}
