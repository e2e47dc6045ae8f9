#include "ledger/opening.h"

#include "base/process.h"

#include <signal.h>
#include <stdlib.h>

static void *open_ahead(void *context)
{
    Opening *opening = context;
    Error ignored;
    opening->ledger = ledger_open(opening->state, true, &ignored);
    return NULL;
}

void opening_start(Opening *opening, const char *state)
{
    pthread_attr_t how;
    cpu_set_t others;
    sigset_t all;
    *opening = (Opening){.state = state};
    if (!other_cores(&others) || !CPU_COUNT(&others) || pthread_attr_init(&how) != 0)
        return;
    opening->is_under_way = sigfillset(&all) == 0 && pthread_attr_setsigmask_np(&how, &all) == 0 &&
                            pthread_attr_setaffinity_np(&how, sizeof others, &others) == 0 &&
                            pthread_create(&opening->thread, &how, open_ahead, opening) == 0;
    (void)pthread_attr_destroy(&how);
}

Ledger *opening_finish(Opening *opening)
{
    if (opening->is_under_way && pthread_join(opening->thread, NULL) != 0)
        abort();
    Ledger *ledger = opening->ledger;
    *opening = (Opening){0};
    return ledger;
}
