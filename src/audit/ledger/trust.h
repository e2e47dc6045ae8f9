/* An agent's trust and quarantine. Each function works within the caller's transaction. */
#pragma once

#include "audit/ledger/ledger.h"

Standing standing_of(Ledger *ledger, const Policy *policy, const char *agent);
/* False for a fault of the host, a cancellation, and a refusal by quota or quarantine. */
bool is_agents_doing(const Outcome *outcome);
/* Stores the new trust, and sets it in `standing`. Returns whether this run has put the agent in quarantine. */
bool trust_settle(const LedgerEntry *entry, Standing *standing);
