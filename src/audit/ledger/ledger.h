/* The audit trail, and what follows from it: trust, quotas and alerts. jailexec-ledger(7) is its reference. */
#pragma once

#include "audit/record/notice.h"

typedef struct Ledger Ledger;

/* Without `may_create`, a ledger that does not exist opens as an empty one in memory. NULL after a failure. */
Ledger *ledger_open(const char *state, bool may_create, Error *error);
/* Until then, every commit waits for the disk. */
bool ledger_configure(Ledger *ledger, const LedgerSettings *settings, Error *error);
bool ledger_exists(const Ledger *ledger);
/* Housekeeping that may wait for the disk, and so belongs after the answer. Both take NULL. */
void ledger_tidy(Ledger *ledger);
void ledger_close(Ledger **ledger);

/* One request's entry in the ledger. Set the first three. */
typedef struct {
    Ledger *ledger;
    Arena *arena;
    const Event *event;
    int64_t run; /* 0 until its first record is stored */
    /* The rest is set from ledger_begin on. */
    const Policy *policy;
    const char *agent; /* that the operator identified, or "" */
    double start;
    const char *command; /* the start of its hash */
    bool is_live;
    bool is_counted; /* against the quotas */
    bool has_ended;
    double reported_cpu_seconds;
    LIST_OF(Alert) alerts;
} LedgerEntry;

/* Each of these three makes `lines` what is to be printed, and has stored that if it succeeds. */
bool ledger_store(LedgerEntry *entry, Text *lines, Error *error);
/* Takes the check. It refuses an agent in quarantine, and with `will_run` does as ledger_admit. */
bool ledger_begin(LedgerEntry *entry, bool will_run, Text *lines, Refusal *refusal, Error *error);
/* Gives the alerts and the result. */
bool ledger_finish(LedgerEntry *entry, Text *lines, Error *error);

/* Counts the run against the quotas, or refuses it. */
bool ledger_admit(LedgerEntry *entry, Refusal *refusal, Error *error);
/* While it runs: refuses it if the agent's runs together have used up their CPU time. It never waits. */
Refusal ledger_report_cpu(LedgerEntry *entry, double seconds);

bool ledger_standing(Ledger *ledger, const Policy *policy, const char *agent, Standing *standing, Error *error);
RiskLevel level_for_trust(const TrustSettings *settings, double trust);
bool ledger_agents(Ledger *ledger, Arena *arena, StringList *agents, Error *error);
bool ledger_release(Ledger *ledger, Arena *arena, const Policy *policy, const char *agent, Text *line, Error *error);
