/* What a request does in the ledger: one transaction before it runs, and one after. */
#include "audit/ledger/parts.h"

enum { COMMAND_DIGITS = 16 };

const char *agent_of(const LedgerEntry *entry)
{
    return entry->event->submission->agent_is_trusted ? entry->event->submission->agent : "";
}

bool is_agents_doing(const Outcome *outcome)
{
    return outcome->status != STATUS_ERROR && outcome->reason != REASON_RATE && outcome->reason != REASON_QUARANTINE &&
           outcome->reason != REASON_CANCELLED;
}

void record_activity(const LedgerEntry *entry, double cpu_seconds)
{
    const Outcome *outcome = entry->event->outcome;
    db_run(entry->ledger, "REPLACE INTO activity VALUES(?, ?, ?, ?, ?, ?, CASE WHEN ? THEN ? END)",
           VALUES(STRING(agent_of(entry)), NUMBER(entry->start), NUMBER(entry->run), STRING(entry->command),
                  NUMBER(entry->is_counted), NUMBER(cpu_seconds), NUMBER(entry->has_ended && is_agents_doing(outcome)),
                  NUMBER(outcome->status != STATUS_OK)));
}

/* A number that was never committed will be another run's. */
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
    double since = *agent_of(entry)
                       ? standing_of(entry->ledger, entry->event->submission->policy, agent_of(entry)).quarantined_at
                       : 0;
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
    const char *whole = arena_format(arena, "%s %s", sha256_of(arena, entry->event->submission->code),
                                     list_shell_quote(arena, entry->event->submission->request->argv));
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
    /* It may have waited long for its approval. */
    db_begin_writing(entry->ledger);
    db_run(entry->ledger, "DELETE FROM activity WHERE agent = ? AND time = ? AND run = ?",
           VALUES(STRING(agent_of(entry)), NUMBER(entry->start), NUMBER(entry->run)));
    entry->start = calendar_now();
    *refusal = judge_agent(entry, true);
    record_activity(entry, 0);
    return db_commit(entry->ledger, error);
}

/* Returns the agent's new trust. */
static double settle(LedgerEntry *entry)
{
    entry->has_ended = true;
    db_run(entry->ledger, "DELETE FROM running WHERE run = ?", VALUES(NUMBER(entry->run)));
    record_activity(entry, entry->event->outcome->peak.cpu_seconds);
    Standing standing = standing_of(entry->ledger, entry->event->submission->policy, agent_of(entry));
    alerts_raise(entry, &standing, trust_settle(entry, &standing));
    return standing.trust;
}

bool ledger_finish(LedgerEntry *entry, Text *lines, Error *error)
{
    Ledger *ledger = entry->ledger;
    Builder all = {.arena = entry->arena};
    db_begin_writing(ledger);
    bool has_trust = entry->is_live && *agent_of(entry);
    double trust = entry->is_live ? settle(entry) : 0;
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
        notify_operator(ledger, &entry->event->submission->policy->alerts, (Text){line.start, line.length + 1});
    }
    return is_stored;
}
