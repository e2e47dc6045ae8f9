/* A rule must match its examples and not its counterexamples, and what its hint recommends must be allowed. */
#include "cli/commands.h"
#include "session/verdict.h"

typedef struct {
    Arena *arena;
    const Policy *policy;
    unsigned faults;
} Lint;

__attribute__((format(printf, 3, 4))) static void report_fault(Lint *lint, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    warn_user("%s: %s", place, arena_vformat(lint->arena, format, arguments));
    va_end(arguments);
    lint->faults++;
}

/* Code is bash unless it starts with "python:" or "node:". It is judged in a made-up home, so the answer is the same
 * anywhere. */
static FindingList findings_on(Lint *lint, const Policy *policy, const char *place, const char *code)
{
    CheckContext context = {.policy = policy, .workspace = "/home/user/project", .home = "/home/user"};
    context.program_folders = list_split(lint->arena, "/usr /bin /sbin", " ");
    CheckInput input = {.language = LANGUAGE_BASH, .code = text_of(code), .folder = context.workspace};
    for (int language = 0; language < LANGUAGE_UNKNOWN; language++) {
        const char *prefix = arena_format(lint->arena, "%s:", LANGUAGE_NAMES[language]);
        if (starts_with(code, prefix)) {
            input.language = (Language)language;
            input.code = text_trim(text_of(code + strlen(prefix)));
        }
    }
    __attribute__((cleanup(checker_stop))) Checker checker = {0};
    CheckReport *report = NEW(lint->arena, CheckReport);
    Error error;
    if (checker_check(&checker, &context, &input, report, &error))
        return findings_of(lint->arena, policy, report, (StringList){0});
    report_fault(lint, place, "%s", error.message);
    return (FindingList){0};
}

/* An example tests what the rule matches, whether or not the rule is in force under this profile. */
static void test_example(Lint *lint, const char *place, const Rule *rule, const char *code, bool should_match)
{
    Policy policy = *lint->policy;
    policy.rules.items = memcpy(arena_alloc(lint->arena, policy.rules.count, sizeof(Rule)), policy.rules.items,
                                policy.rules.count * sizeof(Rule));
    Rule *forced = policy_rule(&policy, rule->id);
    forced->action = RULE_DENY;
    forced->networks = forced->workspace_modes = 0;

    bool matches = false;
    bool parses = true;
    FindingList findings = findings_on(lint, &policy, place, code);
    FOR_EACH (finding, findings) {
        matches = matches || finding->rule == forced;
        parses = parses && (finding->rule == forced || !equal(finding->rule->id, "syntax"));
    }
    if (!parses)
        report_fault(lint, place, "the rule %s has an example that does not parse: %s", rule->id, code);
    else if (matches != should_match)
        report_fault(lint, place, "the rule %s %s: %s", rule->id,
                     matches ? "matches its counterexample" : "does not match its example", code);
}

static void test_advice(Lint *lint, const char *place, const Rule *rule, Text command)
{
    const Finding *refusal = strictest_finding(findings_on(lint, lint->policy, place, text_copy(lint->arena, command)));
    if (refusal)
        report_fault(lint, place, "the hint of %s recommends '%s', which %s refuses", rule->id,
                     text_copy(lint->arena, command), refusal->rule->id);
}

/* A hint recommends what stands in backticks, or between "run" and "instead". */
static void test_hint(Lint *lint, const char *place, const Rule *rule, const char *hint)
{
    if (rule->action < RULE_ASK ||
        (rule->workspace_modes && !(rule->workspace_modes & SET_OF(lint->policy->workspace_mode))))
        return;
    for (const char *open = hint, *close; (open = strchr(open, '`')) && (close = strchr(open + 1, '`'));
         open = close + 1)
        test_advice(lint, place, rule, text_between(open + 1, close));
    if (!strchr(hint, '`') && (glob_matches("[Rr]un ?* instead", hint) || glob_matches("[Uu]se ?* instead", hint)))
        test_advice(lint, place, rule, text_between(hint + strlen("run "), strrchr(hint, ' ')));
}

static void test_built_in(Lint *lint, const Rule *rule)
{
    FOR_EACH (example, rule->examples)
        test_example(lint, "built-in", rule, *example, true);
    FOR_EACH (example, rule->counterexamples)
        test_example(lint, "built-in", rule, *example, false);
    test_hint(lint, "built-in", rule, rule->hint);
}

static void test_entry(Lint *lint, const IniEntry *entry)
{
    const Rule *rule = policy_rule(lint->policy, lower_case(lint->arena, entry->label));
    const char *place = arena_format(lint->arena, "%s:%u", entry->file, entry->line);
    if (equal(entry->key, "hint"))
        test_hint(lint, place, rule, entry->value);
    else if (is_word_in(entry->key, "example counterexample") && *entry->value)
        test_example(lint, place, rule, entry->value, equal(entry->key, "example"));
}

bool examples_hold(Arena *arena, const PolicySources *sources, const Policy *policy)
{
    Lint lint = {arena, policy, 0};
    FOR_EACH (entry, sources->entries)
        if (entry->key && equal(entry->section, "rule"))
            test_entry(&lint, entry);
    if (!sources->files.count)
        FOR_EACH (rule, policy->rules)
            test_built_in(&lint, rule);
    return !lint.faults;
}
