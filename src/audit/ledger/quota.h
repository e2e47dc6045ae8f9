/* Quotas are judged and charged within the caller's write transaction, so that they are exact across processes. */
#pragma once

#include "audit/ledger/ledger.h"

/* Counts the run against the quotas, or refuses it. */
Refusal quota_admit(LedgerEntry *entry);
/* Refuses if the agent's runs together have used up their CPU time. */
Refusal quota_check_cpu(const LedgerEntry *entry);
/* Fills in what the agent has used in the current window. */
void quota_used(Ledger *ledger, const Quota *quota, Standing *standing);
