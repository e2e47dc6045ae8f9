/* The alerts that follow from a finished run. */
#pragma once

#include "audit/ledger/ledger.h"

/* Adds them to the entry, within the caller's transaction. The runs in `standing` do not include this one. */
void alerts_raise(LedgerEntry *entry, const Standing *standing, bool starts_quarantine);
