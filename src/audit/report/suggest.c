/*
 * Suggests a policy that would have allowed the runs of an audit. The records come from untrusted code, so what would
 * be dangerous to allow is written as a comment, and no text from them can end a line.
 */
#include "audit/report/report.h"
#include "audit/report/tally.h"
#include "policy/host.h"
#include "relay/classify.h"

#include <math.h>

enum { LIMIT_TIMEOUT, LIMIT_CPU, LIMIT_MEMORY, LIMIT_DISK, LIMIT_PROCESSES, LIMIT_COUNT };

/* Each is a reason and a key. */
static const char *const LIMIT_NAMES[] = {"timeout", "cpu", "memory", "disk", "processes", NULL};

typedef struct {
    Builder out;
    Policy policy; /* of the profile that most runs had */
    size_t runs;
    Counts profiles;
    Counts rules;
    Counts unlisted; /* "rule subject" */
    Counts hosts;
    Counts private_ranges;
    Counts paths;
    Counts limits;
    double most_used[LIMIT_COUNT]; /* by the runs that each ended */
    bool skips_claims;
} Proposal;

/* The word that follows `flag` in a message of ours, or NULL. */
static const char *value_after(Arena *arena, const char *message, const char *flag)
{
    const char *at = strstr(message, flag);
    return at ? arena_copy(arena, at + strlen(flag), strcspn(at + strlen(flag), " ,")) : NULL;
}

static void note_rule(Proposal *proposal, Arena *arena, const StoredFinding *finding, const Summary *run,
                      StringList *seen)
{
    const char *subject =
        arena_format(arena, "%s %.*s", finding->rule, (int)strcspn(finding->message, " "), finding->message);
    const char *key = ends_with(finding->rule, ".unlisted") ? subject : finding->rule;
    if (list_contains(*seen, key))
        return;
    LIST_ADD(arena, seen, key);
    count_one(key == subject ? &proposal->unlisted : &proposal->rules, key, run->code);
}

static void note_violation(Proposal *proposal, Arena *arena, const StoredFinding *violation, const Summary *run)
{
    const char *host = value_after(arena, violation->message, "; --allow-host ");
    const char *range = value_after(arena, violation->message, " --allow-private ");
    const char *path = strstr(violation->message, "; --rw ");
    if (equal(violation->kind, "network") && host && !strstr(violation->message, "TLS asks"))
        count_one(&proposal->hosts, host, run->code);
    if (equal(violation->kind, "network") && range)
        count_one(&proposal->private_ranges, range, run->code);
    if (equal(violation->kind, "file") && path && ends_with(path, " allows that"))
        count_one(
            &proposal->paths,
            text_copy(arena, text_between(path + strlen("; --rw "), path + strlen(path) - strlen(" allows that"))),
            run->code);
}

static bool note_run(Arena *arena, const Summary *run, void *context)
{
    Proposal *proposal = context;
    StringList seen = {0};
    if (!run->is_audit_only || !*run->verdict || (proposal->skips_claims && !run->agent_is_trusted))
        return true;
    proposal->runs++;
    count_one(&proposal->profiles, run->profile, "");
    FOR_EACH (finding, run->findings)
        if (!equal(finding->kind, "note") && !finding->was_allowed)
            note_rule(proposal, arena, finding, run, &seen);
    FOR_EACH (violation, run->violations) {
        if (*violation->rule)
            note_rule(proposal, arena, violation, run, &seen);
        note_violation(proposal, arena, violation, run);
    }
    FOR_EACH (host, run->hosts) {
        bool has_usual_port = rule_has_port(&(HostRule){0}, host->port);
        count_one(&proposal->hosts, has_usual_port ? host->host : format_host_port(arena, host->host, host->port),
                  run->code);
    }
    int limit = run->met_quota ? -1 : name_index(LIMIT_NAMES, run->reason);
    const double used[] = {run->seconds, run->cpu_seconds, run->memory, run->disk, run->processes};
    if (limit >= 0) {
        count_one(&proposal->limits, LIMIT_NAMES[limit], run->code);
        proposal->most_used[limit] = fmax(proposal->most_used[limit], used[limit]);
    }
    return true;
}

__attribute__((format(printf, 2, 3))) static void add_line(Proposal *proposal, const char *format, ...)
{
    enum { LINE_BYTES_MAX = 1000 };
    va_list arguments;
    va_start(arguments, format);
    char *line = text_copy(proposal->out.arena,
                           utf8_prefix(text_of(arena_vformat(proposal->out.arena, format, arguments)), LINE_BYTES_MAX));
    va_end(arguments);
    disarm_controls(line);
    builder_format(&proposal->out, "%s\n", line);
}

static void add_evidence(Proposal *proposal, const Count *count)
{
    const char *example = list_join(proposal->out.arena, list_split(proposal->out.arena, count->example, "\n"), " / ");
    add_line(proposal, "# %zu time%s, first: %s", count->count, count->count == 1 ? "" : "s", example);
}

static void add_setting(Proposal *proposal, const Count *count, bool is_proposed, const char *key, const char *value)
{
    add_evidence(proposal, count);
    add_line(proposal, "%s%s = %s", is_proposed ? "" : "# ", key, value);
}

static void add_limits(Proposal *proposal)
{
    const double *used = proposal->most_used;
    Policy doubled = {.limits = {.timeout = ceil(2 * used[LIMIT_TIMEOUT]),
                                 .cpu = ceil(200 * used[LIMIT_CPU] / proposal->policy.limits.timeout) / 100,
                                 .memory = (uint64_t)ceil(2 * used[LIMIT_MEMORY] / MIB) * MIB,
                                 .disk = (uint64_t)ceil(2 * used[LIMIT_DISK] / MIB) * MIB,
                                 .processes = (unsigned)fmin(2 * used[LIMIT_PROCESSES], UINT16_MAX)}};
    const char *heading =
        "\n# Runs were ended at these limits, so their need is not known. Each is twice what they reached.\n[limits]\n";
    FOR_EACH (count, proposal->limits.counts) {
        const Field *field = field_of_flag((*count)->name);
        if (!field_exceeds(field, &doubled, &proposal->policy))
            continue;
        builder_add_string(&proposal->out, heading);
        heading = "";
        add_setting(proposal, *count, true, field->key, field_values(proposal->out.arena, field, &doubled).items[0]);
    }
}

static void add_network(Proposal *proposal)
{
    if (proposal->hosts.counts.count)
        builder_add_string(&proposal->out, "\n[network]\nmode = allowlist\n");
    FOR_EACH (count, proposal->hosts.counts) {
        HostRule rule;
        Error ignored;
        bool is_one_host =
            parse_host_rule(proposal->out.arena, (*count)->name, &rule, &ignored) && !strpbrk((*count)->name, "*/");
        add_setting(proposal, *count, is_one_host && (rule.name || !address_kind(rule.range.first)), "allow",
                    (*count)->name);
    }
    FOR_EACH (count, proposal->private_ranges.counts)
        add_setting(proposal, *count, false, "allow-private", (*count)->name);
    if (proposal->paths.counts.count)
        builder_add_string(&proposal->out, "\n[workspace]\n");
    FOR_EACH (count, proposal->paths.counts)
        add_setting(proposal, *count, false, "rw", (*count)->name);
}

static void add_rules(Proposal *proposal)
{
    FOR_EACH (count, proposal->rules.counts) {
        const Rule *rule = policy_rule(&proposal->policy, (*count)->name);
        /* An allowlist turns the network rules off, and the "request." rules judge the caller and not the code. */
        if (!rule || equal(rule->id, "syntax") || starts_with(rule->id, "request.") ||
            (rule->networks && proposal->hosts.counts.count))
            continue;
        const char *mark = rule->risk >= proposal->policy.trust.severe_risk ? "# " : "";
        builder_add_char(&proposal->out, '\n');
        add_evidence(proposal, *count);
        builder_format(&proposal->out, "%s[rule %s]\n%saction = note\n", mark, rule->id, mark);
    }
    const char *open_rule = "";
    FOR_EACH (count, proposal->unlisted.counts) {
        StringList words = list_split(proposal->out.arena, (*count)->name, " ");
        const char *name = words.items[words.count - 1];
        if (words.count != 2 || !policy_rule(&proposal->policy, words.items[0]))
            continue;
        if (!equal(open_rule, words.items[0]))
            builder_format(&proposal->out, "\n[rule %s]\n", open_rule = words.items[0]);
        bool is_plain = !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.@/")];
        add_setting(proposal, *count, is_plain, "except", name);
    }
}

bool suggest_policy(Arena *arena, Ledger *ledger, const Filter *filter, const PolicySources *sources, Text *policy,
                    Error *error)
{
    Proposal proposal = {.out = {arena},
                         .profiles = {arena},
                         .rules = {arena},
                         .unlisted = {arena},
                         .hosts = {arena},
                         .private_ranges = {arena},
                         .paths = {arena},
                         .limits = {arena},
                         .skips_claims = filter->agent};
    if (!ledger_runs(ledger, filter, note_run, &proposal, error))
        return false;
    if (!proposal.runs)
        return fail(error,
                    "the ledger has no such runs under --audit-only; run the agent with --audit-only --ledger first");
    sort_counts(&proposal.profiles);
    sort_counts(&proposal.rules);
    sort_counts(&proposal.hosts);
    const char *profile = profile_named(proposal.profiles.counts.items[0]->name, error);
    if (!profile || !policy_load(arena, sources, profile, filter->agent, &proposal.policy, error))
        return false;
    builder_format(
        &proposal.out,
        "# Proposed from %zu run%s under --audit-only. It allows what the agent did, good or bad: read it first.\n"
        "# What is dangerous to allow is left as a comment.\n\n[profile]\nname = %s\n",
        proposal.runs, proposal.runs == 1 ? "" : "s", profile);
    add_limits(&proposal);
    add_network(&proposal);
    add_rules(&proposal);
    *policy = builder_text(&proposal.out);
    return true;
}
