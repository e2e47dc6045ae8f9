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

static Refusal used_up(const LedgerEntry *entry, Reason reason, const char *what, double oldest)
{
    double window = entry->event->submission->policy->quota.window;
    double wait = fmax(1, ceil(oldest + window - calendar_now()));
    return (Refusal){reason,
                     arena_format(entry->arena, "%s in %s is used up; retry in %.0f s, at %s", what,
                                  describe_duration(entry->arena, window), wait,
                                  format_time(entry->arena, calendar_now() + wait)),
                     "wait, or ask the operator to raise the policy's [quota]", (unsigned)wait};
}

static const char *describe_cpu_quota(const LedgerEntry *entry)
{
    return arena_format(entry->arena, "the agent's quota of %s of CPU time",
                        describe_duration(entry->arena, entry->event->submission->policy->quota.cpu_time));
}

Refusal quota_admit(LedgerEntry *entry)
{
    const Quota *quota = &entry->event->submission->policy->quota;
    if (!*agent_of(entry))
        return (Refusal){0};
    Tally tally = tally_of(entry->ledger, quota, agent_of(entry));
    double oldest = fmax(tally.by_runs, fmax(tally.by_cpu, tally.by_overall_runs));
    if (oldest)
        return used_up(entry, REASON_RATE,
                       oldest == tally.by_runs ? arena_format(entry->arena, "the agent's quota of %u runs", quota->runs)
                       : oldest == tally.by_cpu
                           ? describe_cpu_quota(entry)
                           : arena_format(entry->arena, "the quota of %u runs of all agents", quota->overall_runs),
                       oldest);
    if (db_number(entry->ledger, "SELECT total(is_counted) FROM running", NULL) >= quota->at_once)
        return (Refusal){REASON_RATE,
                         arena_format(entry->arena,
                                      "%u runs are under way, which is the quota; retry in 1 s, or when one has ended",
                                      quota->at_once),
                         .retry_after = 1};
    db_run(entry->ledger, "UPDATE running SET is_counted = 1 WHERE run = ?", VALUES(NUMBER(entry->run)));
    entry->is_counted = true;
    return (Refusal){0};
}

Refusal ledger_report_cpu(LedgerEntry *entry, double seconds)
{
    Ledger *ledger = entry->ledger;
    Error ignored;
    if (!entry->is_counted || seconds < entry->reported_cpu_seconds + CPU_STEP)
        return (Refusal){0};
    /* The limits need the supervisor. If another writer is in the way, the next report makes up for this one. */
    ledger->is_impatient = true;
    db_begin_writing(ledger);
    record_activity(entry, seconds);
    Tally tally = tally_of(ledger, &entry->event->submission->policy->quota, agent_of(entry));
    if (db_commit(ledger, &ignored))
        entry->reported_cpu_seconds = seconds;
    ledger->is_impatient = false;
    return tally.by_cpu ? used_up(entry, REASON_CPU, describe_cpu_quota(entry), tally.by_cpu) : (Refusal){0};
}
