#include "audit/ledger/parts.h"

#include "base/path.h"
#include "base/secrets.h"

#include <inttypes.h>

enum { EXCERPT_BYTES = 80 };

static const char *const SEVERITIES[] = {
    [ALERT_REPEATED_FAILURES] = "medium", [ALERT_PRIVILEGE_ESCALATION] = "high", [ALERT_FAILURE_RATE] = "medium",
    [ALERT_EXECUTION_RATE] = "medium",    [ALERT_RESOURCE_PRESSURE] = "low",     [ALERT_UNUSUAL_PROGRAM] = "medium",
    [ALERT_QUARANTINE] = "high"};

static double window_start(const Visit *visit)
{
    return calendar_now() - visit->dossier->policy->alerts.window;
}

/* A cause alerts again only after it has been absent for a whole window. */
__attribute__((format(printf, 4, 5))) static void raise_alert(Visit *visit, AlertRule rule, const char *subject,
                                                              const char *format, ...)
{
    if (visit->dossier->policy->alerts.silenced & SET_OF(rule))
        return;
    const char *cause = arena_format(visit->arena, "%s %s", ALERT_NAMES[rule], subject);
    double seen = db_number(visit->ledger, "SELECT time FROM causes WHERE agent = ? AND cause = ?",
                            VALUES(STRING(agent_of(visit)), STRING(cause)));
    db_run(visit->ledger, "REPLACE INTO causes VALUES(?, ?, ?)",
           VALUES(STRING(agent_of(visit)), STRING(cause), NUMBER(calendar_now())));
    if (seen > window_start(visit))
        return;
    va_list arguments;
    va_start(arguments, format);
    LIST_ADD(visit->arena, &visit->alerts,
             (Alert){ALERT_NAMES[rule], SEVERITIES[rule], arena_vformat(visit->arena, format, arguments)});
    va_end(arguments);
}

static void watch_failures(Visit *visit)
{
    const AlertSettings *settings = &visit->dossier->policy->alerts;
    const char *window = describe_duration(visit->arena, settings->window);
    unsigned runs = 0;
    unsigned failures = 0;
    unsigned repeats = 0;
    FOR_ROWS (
        row, visit->ledger,
        "SELECT has_failed, command = ? FROM activity WHERE agent = ? AND time > ? ORDER BY time DESC LIMIT ?",
        VALUES(STRING(visit->command), STRING(agent_of(visit)), NUMBER(window_start(visit)), NUMBER(RECENT_RUNS_MAX))) {
        bool has_failed = sqlite3_column_int(row, 0) == 1;
        runs += sqlite3_column_type(row, 0) != SQLITE_NULL;
        failures += has_failed;
        repeats += has_failed && sqlite3_column_int(row, 1);
    }
    if (repeats >= settings->repeated_failures) {
        Text code = utf8_prefix(text_trim(secrets_blank(visit->arena, visit->dossier->code)), EXCERPT_BYTES);
        raise_alert(visit, ALERT_REPEATED_FAILURES, visit->command, "the same command has failed %u times in %s: %.*s",
                    repeats, window, (int)code.length, code.start);
    }
    if (runs >= settings->failure_rate_runs && failures > settings->failure_rate * runs)
        raise_alert(visit, ALERT_FAILURE_RATE, "", "%u of %u runs in %s have failed", failures, runs, window);
}

static void watch_pace(Visit *visit)
{
    const AlertSettings *settings = &visit->dossier->policy->alerts;
    if (db_number(visit->ledger, "SELECT 1 FROM activity WHERE agent = ? AND time > ? LIMIT 1 OFFSET ?",
                  VALUES(STRING(agent_of(visit)), NUMBER(window_start(visit)), NUMBER(settings->execution_rate))))
        raise_alert(visit, ALERT_EXECUTION_RATE, "", "over %u requests in %s", settings->execution_rate,
                    describe_duration(visit->arena, settings->window));
}

static void watch_privileges(Visit *visit)
{
    static const char family[] = "privilege.";
    const char *attempt = NULL;
    FOR_EACH (remark, visit->dossier->remarks)
        if (starts_with(remark->rule->id, family) && remark->rule->action > RULE_NOTE && !remark->is_approved)
            attempt = remark->message;
    FOR_EACH (violation, visit->dossier->outcome.violations)
        if (violation->rule && starts_with(violation->rule, family))
            attempt = violation->message;
    if (attempt)
        raise_alert(visit, ALERT_PRIVILEGE_ESCALATION, visit->command, "%s", attempt);
}

static void watch_resources(Visit *visit)
{
    const Outcome *outcome = &visit->dossier->outcome;
    const Limits *limits = &visit->dossier->policy->limits;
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
    if (uses[most].share > visit->dossier->policy->alerts.resource_pressure)
        raise_alert(visit, ALERT_RESOURCE_PRESSURE, uses[most].name, "a run reached %.0f%% of its limit of %s",
                    100 * uses[most].share, uses[most].name);
}

static bool is_risky(const Dossier *dossier, const Program *program, const char *name)
{
    FOR_EACH (pattern, dossier->policy->alerts.risky_programs)
        if (glob_matches(*pattern, name))
            return true;
    return program->was_refused || dossier->risk >= dossier->policy->alerts.unusual_risk;
}

static void watch_programs(Visit *visit, const Standing *standing)
{
    StringList unusual = {0};
    FOR_EACH (program, visit->dossier->outcome.programs) {
        const char *name = program->argv.count ? path_name(program->argv.items[0]) : "";
        if (db_run(visit->ledger, "INSERT OR IGNORE INTO programs VALUES(?, ?)",
                   VALUES(STRING(standing->id), STRING(name))) &&
            is_risky(visit->dossier, program, name))
            LIST_ADD(visit->arena, &unusual, name);
    }
    const char *names = list_join(visit->arena, unusual, ", ");
    if (unusual.count && standing->runs >= visit->dossier->policy->alerts.history_runs)
        raise_alert(visit, ALERT_UNUSUAL_PROGRAM, names, "never started in the agent's %" PRId64 " earlier runs: %s",
                    standing->runs, names);
}

void alerts_raise(Visit *visit, const Standing *standing, bool starts_quarantine)
{
    const Outcome *outcome = &visit->dossier->outcome;
    const TrustSettings *trust = &visit->dossier->policy->trust;
    if (outcome->status != STATUS_OK && is_agents_doing(outcome))
        watch_failures(visit);
    watch_privileges(visit);
    watch_pace(visit);
    watch_resources(visit);
    if (*standing->id)
        watch_programs(visit, standing);
    if (starts_quarantine)
        raise_alert(visit, ALERT_QUARANTINE, "",
                    "the agent is in quarantine after %u severe violations in %s; 'jailexec agent release' ends it",
                    trust->quarantine_after, describe_duration(visit->arena, trust->quarantine_window));
}
