#include "gate/session.h"

#include "base/fd.h"

#include <stdlib.h>
#include <unistd.h>

enum { STACK_BYTES = 4 * 1024 * 1024 };

typedef struct {
    const Gate *jail;
    int socket;
} Admission;

/* The worker asks for a renewal when a command becomes a job, and around each of an interpreter's cells. */
static void serve_begun(const Gate *jail, const GateSetup *setup, Reporter *worker)
{
    for (bool has_started = false, is_renewed = true; is_renewed;) {
        SCOPED_ARENA arena = {0};
        Gate gate = {&arena, jail->operations, jail->plan,   setup,      jail->members,
                     worker, jail->meter,      jail->common, has_started};
        is_renewed = gate_serve_calls(&gate);
        has_started = gate.has_started;
    }
}

/* Once the listener is closed, the command's calls fail. Its worker, or else its reaper, has it killed. */
static void *serve_admitted(void *context)
{
    SCOPED_ARENA arena = {0};
    const Gate *jail = ((Admission *)context)->jail;
    SCOPED_FD socket = ((Admission *)context)->socket;
    free(context);
    Reporter worker = NEW_REPORTER(&TRUSTING_CHANNEL(socket));
    worker.may_leave = true;
    Order order = next_order(&worker, &arena);
    if (order.kind != ORDER_BEGIN_GATE)
        return NULL;
    GateSetup *setup = &order.gate;
    setup->root = jail->setup->root;
    setup->scratch = jail->setup->scratch;
    Account *account = meter_open_account(jail->meter, setup->reaper, &worker);
    if (account) {
        serve_begun(jail, setup, &worker);
        meter_close_account(jail->meter, account);
    }
    fd_close(&setup->listener);
    fd_close(&setup->relay);
    fd_close(&setup->notes);
    return NULL;
}

/* A worker learns of a failure by the end of its channel. */
static void admit(const Gate *jail, const pthread_attr_t *attributes, int socket)
{
    pthread_t thread;
    Admission *admission = memory_or_exit(malloc(sizeof *admission));
    *admission = (Admission){jail, socket};
    if (pthread_create(&thread, attributes, serve_admitted, admission) != 0) {
        free(admission);
        fd_close(&socket);
    }
}

_Noreturn void gate_serve_session(const Gate *jail)
{
    pthread_attr_t attributes;
    bool goes_on = pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
                   pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) == 0;
    while (goes_on) {
        SCOPED_ARENA arena = {0};
        Order order = next_order(jail->front, &arena);
        goes_on = order.kind == ORDER_ADMIT;
        if (goes_on)
            admit(jail, &attributes, order.channel);
    }
    _exit(EXIT_JAILEXEC_FAILED);
}
