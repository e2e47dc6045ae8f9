#include "audit/ledger/trust.h"

#include "audit/ledger/chain.h"
#include "audit/ledger/quota.h"

#include <math.h>
#include <sys/param.h>

/* So that six steps of 0.05 from 0.5 reach 0.8. */
#define TRUST_STEPS 1e6

RiskLevel level_for_trust(const TrustSettings *settings, double trust)
{
    RiskLevel earned = trust >= settings->low_from      ? RISK_LOW
                       : trust >= settings->medium_from ? RISK_MEDIUM
                                                        : RISK_HIGH;
    return MIN(earned, settings->ceiling);
}

Standing standing_of(Ledger *ledger, const Policy *policy, const char *agent)
{
    Standing standing = {.id = agent, .trust = policy->trust.start};
    FOR_ROWS (row, ledger, "SELECT trust, runs, quarantined_at FROM agents WHERE agent = ?", VALUES(STRING(agent))) {
        standing.trust = sqlite3_column_double(row, 0);
        standing.runs = sqlite3_column_int64(row, 1);
        standing.quarantined_at = sqlite3_column_double(row, 2);
    }
    standing.profile = RISK_LEVEL_NAMES[level_for_trust(&policy->trust, standing.trust)];
    return standing;
}

static int64_t strikes_of(Ledger *ledger, const TrustSettings *settings, const char *agent)
{
    return (int64_t)db_number(ledger, "SELECT count(*) FROM strikes WHERE agent = ? AND time > ?",
                              VALUES(STRING(agent), NUMBER(calendar_now() - settings->quarantine_window)));
}

bool is_agents_doing(const Outcome *outcome)
{
    return outcome->status != STATUS_ERROR && outcome->reason != REASON_RATE && outcome->reason != REASON_QUARANTINE &&
           outcome->reason != REASON_CANCELLED;
}

/* A violation that --audit-only let through costs no trust, because the agent was never told of it. */
static double change_of(const TrustSettings *settings, const Outcome *outcome)
{
    FOR_EACH (violation, outcome->violations)
        if (!violation->was_allowed && !violation->is_harmless)
            return -settings->penalty;
    /* The command that started a job was judged by its result. The job adds only what it has done wrong. */
    if (!is_agents_doing(outcome) || (outcome->session.is_job && !outcome->reason))
        return 0;
    return outcome->status == STATUS_OK       ? settings->success
           : outcome->status == STATUS_FAILED ? -settings->failure
                                              : -settings->penalty;
}

static bool is_severe(const Event *event)
{
    double threshold = event->submission->policy->trust.severe_risk;
    FOR_EACH (finding, event->assessment->findings)
        if (event->outcome->reason == REASON_POLICY && !event->submission->is_audit_only &&
            finding->rule->action == RULE_DENY && finding->rule->risk >= threshold)
            return true;
    FOR_EACH (violation, event->outcome->violations) {
        const Rule *rule = violation->rule ? policy_rule(event->submission->policy, violation->rule) : NULL;
        if (rule && !violation->was_allowed && rule->action != RULE_ASK && rule->risk >= threshold)
            return true;
    }
    return false;
}

bool trust_settle(const LedgerEntry *entry, Standing *standing)
{
    const Event *event = entry->event;
    const TrustSettings *settings = &event->submission->policy->trust;
    double trust = fmin(fmax(standing->trust + change_of(settings, event->outcome), 0), 1);
    standing->trust = round(trust * TRUST_STEPS) / TRUST_STEPS;
    bool starts_quarantine = false;
    if (*standing->id && !standing->quarantined_at && settings->quarantine_after != UNLIMITED && is_severe(event)) {
        db_run(entry->ledger, "INSERT INTO strikes VALUES(?, ?)", VALUES(STRING(standing->id), NUMBER(calendar_now())));
        starts_quarantine = strikes_of(entry->ledger, settings, standing->id) >= settings->quarantine_after;
    }
    db_run(entry->ledger, "REPLACE INTO agents VALUES(?, ?, ?, ?)",
           VALUES(STRING(standing->id), NUMBER(standing->trust),
                  NUMBER(standing->runs + (is_agents_doing(event->outcome) && !event->outcome->session.is_job)),
                  NUMBER(starts_quarantine ? calendar_now() : standing->quarantined_at)));
    return starts_quarantine;
}

static Standing whole_standing(Ledger *ledger, const Policy *policy, const char *agent)
{
    Standing standing = standing_of(ledger, policy, agent);
    standing.strikes = strikes_of(ledger, &policy->trust, agent);
    quota_used(ledger, &policy->quota, &standing);
    return standing;
}

bool ledger_standing(Ledger *ledger, const Policy *policy, const char *agent, Standing *standing, Error *error)
{
    db_begin_reading(ledger);
    *standing = whole_standing(ledger, policy, agent);
    return db_commit(ledger, error);
}

bool ledger_agents(Ledger *ledger, Arena *arena, StringList *agents, Error *error)
{
    FOR_ROWS (row, ledger, "SELECT agent FROM agents WHERE agent != '' ORDER BY agent", NULL)
        LIST_ADD(arena, agents, row_string(arena, row, 0));
    return db_commit(ledger, error);
}

bool ledger_release(Ledger *ledger, Arena *arena, const Policy *policy, const char *agent, Text *line, Error *error)
{
    db_begin_writing(ledger);
    db_run(ledger, "UPDATE agents SET quarantined_at = 0 WHERE agent = ?", VALUES(STRING(agent)));
    db_run(ledger, "DELETE FROM strikes WHERE agent = ?", VALUES(STRING(agent)));
    db_run(ledger, "DELETE FROM causes WHERE agent = ?", VALUES(STRING(agent)));
    Standing standing = whole_standing(ledger, policy, agent);
    *line = chain_append(ledger, arena, agent_record(arena, "release", &standing), &(int64_t){0});
    return db_commit(ledger, error);
}
