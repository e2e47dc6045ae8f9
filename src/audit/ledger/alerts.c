#include "audit/ledger/alerts.h"

#include "audit/ledger/db.h"
#include "audit/ledger/trust.h"
#include "base/path.h"
#include "base/secrets.h"

#include <inttypes.h>

enum { EXCERPT_BYTES = 80 };

static const char *const SEVERITIES[] = {
    [ALERT_REPEATED_FAILURES] = "medium", [ALERT_PRIVILEGE_ESCALATION] = "high", [ALERT_FAILURE_RATE] = "medium",
    [ALERT_EXECUTION_RATE] = "medium",    [ALERT_RESOURCE_PRESSURE] = "low",     [ALERT_UNUSUAL_PROGRAM] = "medium",
    [ALERT_QUARANTINE] = "high"};

static double window_start(const LedgerEntry *entry)
{
    return calendar_now() - entry->policy->alerts.window;
}

/* A cause alerts again only after it has been absent for a whole window. */
__attribute__((format(printf, 4, 5))) static void raise_alert(LedgerEntry *entry, AlertRule rule, const char *subject,
                                                              const char *format, ...)
{
    if (entry->policy->alerts.silenced & SET_OF(rule))
        return;
    const char *cause = arena_format(entry->arena, "%s %s", ALERT_NAMES[rule], subject);
    double seen = db_number(entry->ledger, "SELECT time FROM causes WHERE agent = ? AND cause = ?",
                            VALUES(STRING(entry->agent), STRING(cause)));
    db_run(entry->ledger, "REPLACE INTO causes VALUES(?, ?, ?)",
           VALUES(STRING(entry->agent), STRING(cause), NUMBER(calendar_now())));
    if (seen > window_start(entry))
        return;
    va_list arguments;
    va_start(arguments, format);
    LIST_ADD(entry->arena, &entry->alerts,
             (Alert){ALERT_NAMES[rule], SEVERITIES[rule], arena_vformat(entry->arena, format, arguments)});
    va_end(arguments);
}

static void watch_failures(LedgerEntry *entry)
{
    const AlertSettings *settings = &entry->policy->alerts;
    const char *window = describe_duration(entry->arena, settings->window);
    unsigned runs = 0;
    unsigned failures = 0;
    unsigned repeats = 0;
    FOR_ROWS (
        row, entry->ledger,
        "SELECT has_failed, command = ? FROM activity WHERE agent = ? AND time > ? ORDER BY time DESC LIMIT ?",
        VALUES(STRING(entry->command), STRING(entry->agent), NUMBER(window_start(entry)), NUMBER(RECENT_RUNS_MAX))) {
        bool has_failed = sqlite3_column_int(row, 0) == 1;
        runs += sqlite3_column_type(row, 0) != SQLITE_NULL;
        failures += has_failed;
        repeats += has_failed && sqlite3_column_int(row, 1);
    }
    if (repeats >= settings->repeated_failures) {
        Text code = utf8_prefix(text_trim(secrets_blank(entry->arena, entry->event->submission->code)), EXCERPT_BYTES);
        raise_alert(entry, ALERT_REPEATED_FAILURES, entry->command, "the same command has failed %u times in %s: %.*s",
                    repeats, window, (int)code.length, code.start);
    }
    if (runs >= settings->failure_rate_runs && failures > settings->failure_rate * runs)
        raise_alert(entry, ALERT_FAILURE_RATE, "", "%u of %u runs in %s have failed", failures, runs, window);
}

static void watch_pace(LedgerEntry *entry)
{
    const AlertSettings *settings = &entry->policy->alerts;
    if (db_number(entry->ledger, "SELECT 1 FROM activity WHERE agent = ? AND time > ? LIMIT 1 OFFSET ?",
                  VALUES(STRING(entry->agent), NUMBER(window_start(entry)), NUMBER(settings->execution_rate))))
        raise_alert(entry, ALERT_EXECUTION_RATE, "", "over %u requests in %s", settings->execution_rate,
                    describe_duration(entry->arena, settings->window));
}

static void watch_privileges(LedgerEntry *entry)
{
    static const char family[] = "privilege.";
    const char *attempt = NULL;
    FOR_EACH (finding, entry->event->assessment->findings)
        if (starts_with(finding->rule->id, family) && finding->rule->action > RULE_NOTE && !finding->is_approved)
            attempt = finding->message;
    FOR_EACH (violation, entry->event->outcome->violations)
        if (violation->rule && starts_with(violation->rule, family))
            attempt = violation->message;
    if (attempt)
        raise_alert(entry, ALERT_PRIVILEGE_ESCALATION, entry->command, "%s", attempt);
}

static void watch_resources(LedgerEntry *entry)
{
    const Outcome *outcome = entry->event->outcome;
    const Limits *limits = &entry->policy->limits;
    const struct {
        const char *name;
        double share;
    } uses[] = {{"memory", (double)outcome->peak.memory / (double)limits->memory},
                {"disk", (double)outcome->peak.disk / (double)limits->disk},
                {"processes", (double)outcome->peak.processes / limits->processes},
                {"CPU time", outcome->peak.cpu_seconds / (limits->cpu * limits->timeout)},
                {"time", outcome->seconds / limits->timeout}};
    size_t most = 0;
    for (size_t index = 1; index < COUNT_OF(uses); index++)
        most = uses[index].share > uses[most].share ? index : most;
    if (uses[most].share > entry->policy->alerts.resource_pressure)
        raise_alert(entry, ALERT_RESOURCE_PRESSURE, uses[most].name, "a run reached %.0f%% of its limit of %s",
                    100 * uses[most].share, uses[most].name);
}

static bool is_risky(const Event *event, const Program *program, const char *name)
{
    FOR_EACH (pattern, event->submission->policy->alerts.risky_programs)
        if (glob_matches(*pattern, name))
            return true;
    return program->was_refused || event->assessment->risk >= event->submission->policy->alerts.unusual_risk;
}

static void watch_programs(LedgerEntry *entry, const Standing *standing)
{
    StringList unusual = {0};
    FOR_EACH (program, entry->event->outcome->programs) {
        const char *name = program->argv.count ? path_name(program->argv.items[0]) : "";
        if (db_run(entry->ledger, "INSERT OR IGNORE INTO programs VALUES(?, ?)",
                   VALUES(STRING(standing->id), STRING(name))) &&
            is_risky(entry->event, program, name))
            LIST_ADD(entry->arena, &unusual, name);
    }
    const char *names = list_join(entry->arena, unusual, ", ");
    if (unusual.count && standing->runs >= entry->policy->alerts.history_runs)
        raise_alert(entry, ALERT_UNUSUAL_PROGRAM, names, "never started in the agent's %" PRId64 " earlier runs: %s",
                    standing->runs, names);
}

void alerts_raise(LedgerEntry *entry, const Standing *standing, bool starts_quarantine)
{
    const Outcome *outcome = entry->event->outcome;
    const TrustSettings *trust = &entry->policy->trust;
    if (outcome->status != STATUS_OK && is_agents_doing(outcome))
        watch_failures(entry);
    watch_privileges(entry);
    watch_pace(entry);
    watch_resources(entry);
    if (*standing->id)
        watch_programs(entry, standing);
    if (starts_quarantine)
        raise_alert(entry, ALERT_QUARANTINE, "",
                    "the agent is in quarantine after %u severe violations in %s; 'jailexec agent release' ends it",
                    trust->quarantine_after, describe_duration(entry->arena, trust->quarantine_window));
}
