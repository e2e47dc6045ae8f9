/* Quotas are judged and charged in one write transaction, so that they are exact across processes. */
#include "audit/ledger/parts.h"

#include <math.h>

/* Less is not worth a write. */
#define CPU_STEP 0.05

/* For each quota that is used up, when the oldest run that keeps it so was admitted; else 0. */
typedef struct {
    double by_runs;
    double by_cpu;
    double by_overall_runs;
    int64_t runs;
    double cpu_seconds;
} Tally;

static Tally tally_of(Ledger *ledger, const Quota *quota, const char *agent)
{
    Tally tally = {0};
    int64_t overall = 0;
    FOR_ROWS (row, ledger, "SELECT time, cpu, agent = ? FROM activity WHERE is_counted AND time > ? ORDER BY time DESC",
              VALUES(STRING(agent), NUMBER(calendar_now() - quota->window))) {
        double time = sqlite3_column_double(row, 0);
        tally.by_overall_runs = ++overall == quota->overall_runs ? time : tally.by_overall_runs;
        if (!sqlite3_column_int(row, 2))
            continue;
        tally.by_runs = ++tally.runs == quota->runs ? time : tally.by_runs;
        tally.cpu_seconds += sqlite3_column_double(row, 1);
        tally.by_cpu = !tally.by_cpu && tally.cpu_seconds >= quota->cpu_time ? time : tally.by_cpu;
    }
    return tally;
}

void quota_used(Ledger *ledger, const Quota *quota, Standing *standing)
{
    Tally tally = tally_of(ledger, quota, standing->id);
    standing->window_runs = tally.runs;
    standing->window_cpu_seconds = tally.cpu_seconds;
}

static void stop(const Visit *visit, Reason reason, const char *what, double oldest)
{
    Outcome *outcome = &visit->dossier->outcome;
    double window = visit->dossier->policy->quota.window;
    double wait = fmax(1, ceil(oldest + window - calendar_now()));
    if (outcome->reason)
        return;
    outcome_decide(outcome, reason, "%s in %s is used up; retry in %.0f s, at %s", what,
                   describe_duration(visit->arena, window), wait, format_time(visit->arena, calendar_now() + wait));
    outcome->retry_after = (unsigned)wait;
    outcome->hint = "wait, or ask the operator to raise the policy's [quota]";
}

static const char *describe_cpu_quota(const Visit *visit)
{
    return arena_format(visit->arena, "the agent's quota of %s of CPU time",
                        describe_duration(visit->arena, visit->dossier->policy->quota.cpu_time));
}

void quota_admit(Visit *visit)
{
    const Quota *quota = &visit->dossier->policy->quota;
    Outcome *outcome = &visit->dossier->outcome;
    if (!*agent_of(visit) || outcome->reason)
        return;
    Tally tally = tally_of(visit->ledger, quota, agent_of(visit));
    double oldest = fmax(tally.by_runs, fmax(tally.by_cpu, tally.by_overall_runs));
    if (oldest) {
        stop(visit, REASON_RATE,
             oldest == tally.by_runs ? arena_format(visit->arena, "the agent's quota of %u runs", quota->runs)
             : oldest == tally.by_cpu
                 ? describe_cpu_quota(visit)
                 : arena_format(visit->arena, "the quota of %u runs of all agents", quota->overall_runs),
             oldest);
    } else if (db_number(visit->ledger, "SELECT total(is_counted) FROM running", NULL) >= quota->at_once) {
        outcome_decide(outcome, REASON_RATE,
                       "%u runs are under way, which is the quota; retry in 1 s, or when one has ended",
                       quota->at_once);
        outcome->retry_after = 1;
    } else {
        db_run(visit->ledger, "UPDATE running SET is_counted = 1 WHERE run = ?", VALUES(NUMBER(visit->run)));
        visit->is_counted = true;
    }
}

void ledger_report_cpu(Visit *visit, double seconds)
{
    Ledger *ledger = visit->ledger;
    Error ignored;
    if (!visit->is_counted || seconds < visit->reported_cpu_seconds + CPU_STEP)
        return;
    /* The limits need the supervisor. If another writer is in the way, the next report makes up for this one. */
    ledger->is_impatient = true;
    db_begin_writing(ledger);
    record_activity(visit, seconds);
    Tally tally = tally_of(ledger, &visit->dossier->policy->quota, agent_of(visit));
    if (db_commit(ledger, &ignored))
        visit->reported_cpu_seconds = seconds;
    ledger->is_impatient = false;
    if (tally.by_cpu)
        stop(visit, REASON_CPU, describe_cpu_quota(visit), tally.by_cpu);
}
