/* What the parts of the ledger share. All of it works within the caller's transaction. */
#pragma once

#include "audit/ledger/archive.h"
#include "audit/ledger/db.h"

/* So that no import or prune keeps a run waiting for long. */
enum { RECORDS_AT_ONCE = 5000 };

/* chain.c */
Span chain_head(Ledger *ledger, Arena *arena);
/* Seals and stores a line, and returns it as it is to be printed. A `run` of 0 becomes the record's own number. */
Text chain_append(Ledger *ledger, Arena *arena, Text line, int64_t *run);
void chain_insert(Ledger *ledger, Arena *arena, Text line, const Summary *record);
/* What a request can be found by. */
StringList terms_of(Arena *arena, const Summary *record);
void add_terms(Ledger *ledger, Arena *arena, const Summary *record);
const char *hash_at(Ledger *ledger, Arena *arena, const char *chain, int64_t seq);

typedef LIST_OF(Span) SpanList;

/* What our own chain says was imported, or pruned, up to its record `last`. */
SpanList noted_spans(Ledger *ledger, Arena *arena, const char *type, int64_t last);
/* The last record of the chain that was pruned; its number is 0 if none was. */
Span pruned_part(SpanList prunes, const char *chain);

/* counters.c */
void count_record(Ledger *ledger, const Summary *record);

/* live.c */
void live_begin(LedgerEntry *entry);
void live_end(LedgerEntry *entry);
void live_sweep(Ledger *ledger);

/* entry.c. The agent that the operator identified, or "". */
const char *agent_of(const LedgerEntry *entry);
/* As against a fault of the host, a cancellation, or a refusal for what came before. */
bool is_agents_doing(const Outcome *outcome);
void record_activity(const LedgerEntry *entry, double cpu_seconds);

/* quota.c */
Refusal quota_admit(LedgerEntry *entry);
void quota_used(Ledger *ledger, const Quota *quota, Standing *standing);

/* trust.c */
Standing standing_of(Ledger *ledger, const Policy *policy, const char *agent);
/* Returns whether this run has put the agent in quarantine. */
bool trust_settle(LedgerEntry *entry, Standing *standing);

/* alerts.c. `standing` is from before the run. */
void alerts_raise(LedgerEntry *entry, const Standing *standing, bool starts_quarantine);

/* notify.c: hands the line to the operator's command, and does not wait for it. */
void notify_operator(const Ledger *ledger, const AlertSettings *settings, Text line);
