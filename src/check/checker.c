#include "check/checker.h"

#include <stdint.h>

enum { SEARCHED_BYTES_PER_WORK = 32 };

Text checker_point_at(Checker *checker, Text span)
{
    Text before = checker->site;
    if ((uintptr_t)span.start - (uintptr_t)checker->input->code.start <= checker->input->code.length)
        checker->site = span;
    return before;
}

bool checker_spend(Checker *checker, size_t bytes)
{
    bool affordable = checker->fuel > bytes;
    checker->fuel = affordable ? checker->fuel - bytes : 0;
    return affordable;
}

void checker_work(Checker *checker, size_t amount)
{
    checker->work += amount;
    /* Constant folding stops at half the limit, so that it never causes a refusal. */
    if (checker->work > checker->work_max / 2)
        checker->fuel = 0;
    if (checker->work > checker->work_max)
        longjmp(checker->on_overwork, 1);
}

void checker_search(Checker *checker, const char *value)
{
    if (value)
        checker_work(checker, strlen(value) / SEARCHED_BYTES_PER_WORK);
}

static void copy_excerpt(char *excerpt, size_t limit, Text text)
{
    text = utf8_prefix(text, limit);
    memset(excerpt, 0, limit + 1);
    for (size_t at = 0; at < text.length; at++)
        excerpt[at] = (char)(is_one_of(text.start[at], MARKS) ? '*' : text.start[at]);
}

/* In a full report, a rule's first finding displaces a repeat, or else the finding of a milder rule. */
static int place_to_displace(const Checker *checker, unsigned rule)
{
    const Rule *rules = checker->context->policy->rules.items;
    const RuleMatch *findings = checker->report->findings;
    int repeat = -1;
    int milder = -1;
    for (int index = 0; index < FINDINGS_MAX; index++) {
        if (findings[index].rule == rule)
            return -1;
        for (int earlier = 0; earlier < index && repeat != index; earlier++)
            if (findings[earlier].rule == findings[index].rule)
                repeat = index;
        if (rules[findings[index].rule].action < rules[rule].action)
            milder = index;
    }
    return repeat >= 0 ? repeat : milder;
}

void checker_report(Checker *checker, const Rule *rule, const char *subject)
{
    CheckReport *report = checker->report;
    unsigned rule_index = (unsigned)(rule - checker->context->policy->rules.items);
    char excerpt[FINDING_SUBJECT_MAX + 1];
    copy_excerpt(excerpt, FINDING_SUBJECT_MAX, text_of(subject));
    bool is_first = true;
    for (unsigned index = 0; index < report->count; index++) {
        if (report->findings[index].rule == rule_index && checker->site_of[index] == checker->site.start &&
            equal(report->findings[index].subject, excerpt))
            return;
        is_first = is_first && report->findings[index].rule != rule_index;
    }

    int place = (int)report->count;
    if (report->count < FINDINGS_MAX) {
        report->count++;
    } else {
        report->omitted++;
        place = is_first ? place_to_displace(checker, rule_index) : -1;
    }
    if (place < 0)
        return;
    RuleMatch *finding = &report->findings[place];
    finding->rule = rule_index;
    checker->site_of[place] = checker->site.start;
    copy_excerpt(finding->text, FINDING_TEXT_MAX, checker->site);
    memcpy(finding->subject, excerpt, sizeof excerpt);
}

static void sort_by_site(Checker *checker)
{
    RuleMatch *findings = checker->report->findings;
    for (unsigned next = 1; next < checker->report->count; next++) {
        RuleMatch moved = findings[next];
        const char *site = checker->site_of[next];
        unsigned place = next;
        for (; place && checker->site_of[place - 1] > site; place--) {
            findings[place] = findings[place - 1];
            checker->site_of[place] = checker->site_of[place - 1];
        }
        findings[place] = moved;
        checker->site_of[place] = site;
    }
}

void checker_order_findings(Checker *checker)
{
    sort_by_site(checker);
    const char *at = checker->input->code.start;
    unsigned line = 1;
    unsigned column = 1;
    for (unsigned index = 0; index < checker->report->count; index++) {
        for (; at < checker->site_of[index]; at++) {
            line += *at == '\n';
            column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
        }
        checker->report->findings[index].line = line;
        checker->report->findings[index].column = column;
    }
}
