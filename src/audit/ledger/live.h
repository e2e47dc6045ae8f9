/* Which runs are under way. Each holds a POSIX lock, which no fork inherits and the kernel drops at any death. */
#pragma once

#include "audit/ledger/ledger.h"

/* Both work within the caller's transaction. The sweep stores a result for each run whose front has died. */
void live_begin(LedgerEntry *entry);
void live_sweep(Ledger *ledger);
/* Releases the lock, if the entry holds it. */
void live_end(LedgerEntry *entry);
