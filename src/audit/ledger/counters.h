/* Running totals, so that a scrape costs the same however many records there are. */
#pragma once

#include "audit/ledger/ledger.h"

/* Works within the caller's transaction. */
void count_record(Ledger *ledger, const Summary *record);
