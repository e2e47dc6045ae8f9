#include "audit/ledger/quota.h"

#include "audit/ledger/db.h"

#include <math.h>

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
    double window = entry->policy->quota.window;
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
                        describe_duration(entry->arena, entry->policy->quota.cpu_time));
}

Refusal quota_admit(LedgerEntry *entry)
{
    const Quota *quota = &entry->policy->quota;
    if (!*entry->agent)
        return (Refusal){0};
    Tally tally = tally_of(entry->ledger, quota, entry->agent);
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

Refusal quota_check_cpu(const LedgerEntry *entry)
{
    Tally tally = tally_of(entry->ledger, &entry->policy->quota, entry->agent);
    return tally.by_cpu ? used_up(entry, REASON_CPU, describe_cpu_quota(entry), tally.by_cpu) : (Refusal){0};
}
