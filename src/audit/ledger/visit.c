/* What a request does in the ledger: one transaction before it runs, and one after. */
#include "audit/ledger/parts.h"

enum { COMMAND_DIGITS = 16 };

const char *agent_of(const Visit *visit)
{
    return visit->dossier->agent_is_trusted ? visit->dossier->agent : "";
}

bool is_agents_doing(const Outcome *outcome)
{
    return outcome->status != STATUS_ERROR && outcome->reason != REASON_RATE && outcome->reason != REASON_QUARANTINE &&
           outcome->reason != REASON_CANCELLED;
}

void record_activity(const Visit *visit, double cpu_seconds)
{
    const Outcome *outcome = &visit->dossier->outcome;
    db_run(visit->ledger, "REPLACE INTO activity VALUES(?, ?, ?, ?, ?, ?, CASE WHEN ? THEN ? END)",
           VALUES(STRING(agent_of(visit)), NUMBER(visit->start), NUMBER(visit->run), STRING(visit->command),
                  NUMBER(visit->is_counted), NUMBER(cpu_seconds), NUMBER(visit->has_ended && is_agents_doing(outcome)),
                  NUMBER(outcome->status != STATUS_OK)));
}

/* A number that was never committed will be another run's. */
static bool commit_first(Visit *visit, int64_t earlier_run, Error *error)
{
    if (db_commit(visit->ledger, error))
        return true;
    live_end(visit);
    visit->run = earlier_run;
    return false;
}

bool ledger_store(Visit *visit, Text *lines, Error *error)
{
    int64_t earlier_run = visit->run;
    db_begin_writing(visit->ledger);
    *lines = chain_append(visit->ledger, visit->arena, *lines, &visit->run);
    return commit_first(visit, earlier_run, error);
}

static void refuse_in_quarantine(const Visit *visit)
{
    Outcome *outcome = &visit->dossier->outcome;
    double since =
        *agent_of(visit) ? standing_of(visit->ledger, visit->dossier->policy, agent_of(visit)).quarantined_at : 0;
    if (!since)
        return;
    outcome_decide(outcome, REASON_QUARANTINE,
                   "the agent has been in quarantine since %s, after severe violations; the operator can end it with "
                   "'jailexec agent release'",
                   format_time(visit->arena, since));
    outcome->hint = "stop, and tell the operator";
}

bool ledger_begin(Visit *visit, bool will_run, Text *lines, Error *error)
{
    Arena *arena = visit->arena;
    const char *whole = arena_format(arena, "%s %s", sha256_of(arena, visit->dossier->code),
                                     list_shell_quote(arena, visit->dossier->request->argv));
    visit->command = arena_copy(arena, sha256_of(arena, text_of(whole)), COMMAND_DIGITS);
    db_begin_writing(visit->ledger);
    live_sweep(visit->ledger);
    *lines = chain_append(visit->ledger, visit->arena, *lines, &visit->run);
    live_begin(visit);
    visit->start = calendar_now();
    refuse_in_quarantine(visit);
    if (will_run)
        quota_admit(visit);
    record_activity(visit, 0);
    return commit_first(visit, 0, error);
}

bool ledger_admit(Visit *visit, Error *error)
{
    /* It may have waited long for its approval. */
    db_begin_writing(visit->ledger);
    db_run(visit->ledger, "DELETE FROM activity WHERE agent = ? AND time = ? AND run = ?",
           VALUES(STRING(agent_of(visit)), NUMBER(visit->start), NUMBER(visit->run)));
    visit->start = calendar_now();
    refuse_in_quarantine(visit);
    quota_admit(visit);
    record_activity(visit, 0);
    return db_commit(visit->ledger, error);
}

static void settle(Visit *visit)
{
    visit->has_ended = true;
    db_run(visit->ledger, "DELETE FROM running WHERE run = ?", VALUES(NUMBER(visit->run)));
    record_activity(visit, visit->dossier->outcome.peak.cpu_seconds);
    Standing standing = standing_of(visit->ledger, visit->dossier->policy, agent_of(visit));
    alerts_raise(visit, &standing, trust_settle(visit, &standing));
}

bool ledger_finish(Visit *visit, Text *lines, Error *error)
{
    Ledger *ledger = visit->ledger;
    Builder all = {.arena = visit->arena};
    db_begin_writing(ledger);
    if (visit->is_live)
        settle(visit);
    FOR_EACH (alert, visit->alerts)
        builder_add(&all,
                    chain_append(ledger, visit->arena, alert_record(visit->arena, visit->dossier, alert), &visit->run));
    builder_add(&all, chain_append(ledger, visit->arena, result_record(visit->arena, visit->dossier), &visit->run));
    bool is_stored = db_commit(ledger, error);
    live_end(visit);
    visit->dossier->has_trust &= is_stored;
    *lines = builder_text(&all);
    Text rest = *lines;
    for (size_t index = 0; is_stored && index < visit->alerts.count; index++) {
        Text line = text_take_line(&rest);
        notify_operator(ledger, &visit->dossier->policy->alerts, (Text){line.start, line.length + 1});
    }
    return is_stored;
}
