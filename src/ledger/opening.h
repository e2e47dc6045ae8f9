/* Opens the ledger on another core, while the policy is read. */
#pragma once

#include "ledger/ledger.h"

#include <pthread.h>

/* Zero-initialise it. */
typedef struct {
    const char *state;
    bool is_under_way;
    pthread_t thread;
    Ledger *ledger;
} Opening;

void opening_start(Opening *opening, const char *state);
/* NULL if none was started or it failed; ledger_open then says why. */
Ledger *opening_finish(Opening *opening);
