/* What a request does in the ledger: one transaction before it runs, and one after. */
#include "audit/ledger/alerts.h"
#include "audit/ledger/chain.h"
#include "audit/ledger/live.h"
#include "audit/ledger/notify.h"
#include "audit/ledger/quota.h"
#include "audit/ledger/trust.h"

#include <assert.h>

/* A smaller growth in CPU time is not worth a write. */
#define CPU_STEP 0.05

enum { COMMAND_DIGITS = 16 };

static void record_activity(const LedgerEntry *entry, double cpu_seconds)
{
    const Outcome *outcome = entry->event->outcome;
    db_run(entry->ledger, "REPLACE INTO activity VALUES(?, ?, ?, ?, ?, ?, CASE WHEN ? THEN ? END)",
           VALUES(STRING(entry->agent), NUMBER(entry->start), NUMBER(entry->run), STRING(entry->command),
                  NUMBER(entry->is_counted), NUMBER(cpu_seconds), NUMBER(entry->has_ended && is_agents_doing(outcome)),
                  NUMBER(outcome->status != STATUS_OK)));
}

/* If the commit fails, another run will get this run's number, so the entry gives it up. */
static bool commit_first(LedgerEntry *entry, int64_t earlier_run, Error *error)
{
    if (db_commit(entry->ledger, error))
        return true;
    live_end(entry);
    entry->run = earlier_run;
    return false;
}

bool ledger_store(LedgerEntry *entry, Text *lines, Error *error)
{
    int64_t earlier_run = entry->run;
    db_begin_writing(entry->ledger);
    *lines = chain_append(entry->ledger, entry->arena, *lines, &entry->run);
    return commit_first(entry, earlier_run, error);
}

static Refusal judge_agent(LedgerEntry *entry, bool will_run)
{
    double since = *entry->agent ? standing_of(entry->ledger, entry->policy, entry->agent).quarantined_at : 0;
    if (since)
        return (Refusal){
            REASON_QUARANTINE,
            arena_format(
                entry->arena,
                "the agent has been in quarantine since %s, after severe violations; the operator can end it with "
                "'jailexec agent release'",
                format_time(entry->arena, since)),
            .hint = "stop, and tell the operator"};
    return will_run ? quota_admit(entry) : (Refusal){0};
}

bool ledger_begin(LedgerEntry *entry, bool will_run, Text *lines, Refusal *refusal, Error *error)
{
    Arena *arena = entry->arena;
    const Submission *submission = entry->event->submission;
    assert(!entry->run && submission->policy);
    entry->policy = submission->policy;
    entry->agent = submission->agent_is_trusted ? submission->agent : "";
    const char *whole = arena_format(arena, "%s %s", sha256_of(arena, submission->code),
                                     list_shell_quote(arena, submission->request->argv));
    entry->command = arena_copy(arena, sha256_of(arena, text_of(whole)), COMMAND_DIGITS);
    db_begin_writing(entry->ledger);
    live_sweep(entry->ledger);
    *lines = chain_append(entry->ledger, entry->arena, *lines, &entry->run);
    live_begin(entry);
    entry->start = calendar_now();
    *refusal = judge_agent(entry, will_run);
    record_activity(entry, 0);
    return commit_first(entry, 0, error);
}

bool ledger_admit(LedgerEntry *entry, Refusal *refusal, Error *error)
{
    /* The approval may have taken long, so the run counts from now. */
    db_begin_writing(entry->ledger);
    db_run(entry->ledger, "DELETE FROM activity WHERE agent = ? AND time = ? AND run = ?",
           VALUES(STRING(entry->agent), NUMBER(entry->start), NUMBER(entry->run)));
    entry->start = calendar_now();
    *refusal = judge_agent(entry, true);
    record_activity(entry, 0);
    return db_commit(entry->ledger, error);
}

Refusal ledger_report_cpu(LedgerEntry *entry, double seconds)
{
    Ledger *ledger = entry->ledger;
    Error ignored;
    if (!entry->is_counted || seconds < entry->reported_cpu_seconds + CPU_STEP)
        return (Refusal){0};
    /* Waiting for another writer would hold up the run's limits. The next report replaces a lost one. */
    ledger->is_impatient = true;
    db_begin_writing(ledger);
    record_activity(entry, seconds);
    Refusal refusal = quota_check_cpu(entry);
    if (db_commit(ledger, &ignored))
        entry->reported_cpu_seconds = seconds;
    ledger->is_impatient = false;
    return refusal;
}

/* Returns the agent's new trust. */
static double settle(LedgerEntry *entry)
{
    entry->has_ended = true;
    db_run(entry->ledger, "DELETE FROM running WHERE run = ?", VALUES(NUMBER(entry->run)));
    record_activity(entry, entry->event->outcome->peak.cpu_seconds);
    Standing standing = standing_of(entry->ledger, entry->policy, entry->agent);
    alerts_raise(entry, &standing, trust_settle(entry, &standing));
    return standing.trust;
}

bool ledger_finish(LedgerEntry *entry, Text *lines, Error *error)
{
    Ledger *ledger = entry->ledger;
    Builder all = {.arena = entry->arena};
    db_begin_writing(ledger);
    bool is_settled = entry->is_live || (entry->has_ended && entry->event->outcome->session.is_job);
    bool has_trust = is_settled && *entry->agent;
    entry->alerts.count = 0;
    double trust = is_settled ? settle(entry) : 0;
    FOR_EACH (alert, entry->alerts)
        builder_add(&all, chain_append(ledger, entry->arena,
                                       alert_record(entry->arena, entry->event->submission, alert), &entry->run));
    builder_add(&all, chain_append(ledger, entry->arena,
                                   result_record(entry->arena, entry->event, has_trust ? &trust : NULL), &entry->run));
    bool is_stored = db_commit(ledger, error);
    live_end(entry);
    *lines = builder_text(&all);
    Text rest = *lines;
    for (size_t index = 0; is_stored && index < entry->alerts.count; index++) {
        Text line = text_take_line(&rest);
        notify_operator(ledger->folder, &entry->policy->alerts, (Text){line.start, line.length + 1});
    }
    return is_stored;
}
