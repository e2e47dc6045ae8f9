/* The operator's alert command. It runs detached and holds none of our descriptors, so that nobody waits for it. */
#pragma once

#include "audit/ledger/ledger.h"

void notify_operator(const char *state, const AlertSettings *settings, Text line);
