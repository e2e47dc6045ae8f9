#include "gate/session.h"

#include "base/fd.h"
#include "jail/init.h"

#include <stdlib.h>
#include <unistd.h>

enum { STACK_BYTES = 4 * 1024 * 1024 };

typedef struct {
    const Gate *jail;
    int socket;
    int marks;
} Admission;

/* The plan as the server has last sent it. A command or a cell keeps the one that it began with. */
typedef struct {
    Arena arena;
    JailOrder order;
    unsigned users;
} SharedPlan;

static SharedPlan *latest_plan;

/* Takes NULL. */
static void release_plan(const Gate *jail, SharedPlan *plan)
{
    gate_lock(jail);
    if (plan && !--plan->users) {
        arena_free(&plan->arena);
        free(plan);
    }
    gate_unlock(jail);
}

static SharedPlan *hold_plan(const Gate *jail)
{
    gate_lock(jail);
    SharedPlan *plan = latest_plan;
    if (plan)
        plan->users++;
    gate_unlock(jail);
    return plan;
}

/* The server waits for the answer, as a command that is admitted already may begin at once. */
static bool receive_plan(const Gate *jail)
{
    SharedPlan *plan = memory_or_exit(calloc(1, sizeof *plan));
    SharedPlan *old = latest_plan;
    plan->users = 1;
    if (!receive_order(&jail->front->channel, &plan->arena, JAIL_PLAN, &plan->order, &(Error){0}))
        _exit(EXIT_JAILEXEC_FAILED);
    SCOPED_FD server = plan->order.fd;
    gate_lock(jail);
    latest_plan = plan;
    gate_unlock(jail);
    release_plan(jail, old);
    return write_all(server, text_of("y"));
}

/* The worker asks for a renewal when a command becomes a job, and around each of an interpreter's cells. */
static void serve_begun(const Gate *jail, const GateSetup *setup, Reporter *worker, int marks)
{
    Changes changes = {marks};
    changes_begin(&changes);
    for (bool has_started = false, is_renewed = true; is_renewed;) {
        SCOPED_ARENA arena = {0};
        SharedPlan *plan = hold_plan(jail);
        Gate gate = {&arena,      jail->operations, plan ? &plan->order.plan : jail->plan,
                     setup,       jail->members,    worker,
                     jail->meter, jail->common,     has_started,
                     &changes};
        is_renewed = gate_serve_calls(&gate);
        has_started = gate.has_started;
        release_plan(jail, plan);
    }
}

/* Once the listener is closed, the command's calls fail. Its worker, or else its reaper, has it killed. */
static void *serve_admitted(void *context)
{
    SCOPED_ARENA arena = {0};
    const Gate *jail = ((Admission *)context)->jail;
    SCOPED_FD socket = ((Admission *)context)->socket;
    SCOPED_FD marks = ((Admission *)context)->marks;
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
        serve_begun(jail, setup, &worker, marks);
        meter_close_account(jail->meter, account);
    }
    fd_close(&setup->listener);
    fd_close(&setup->relay);
    fd_close(&setup->notes);
    return NULL;
}

/* A worker learns of a failure by the end of its channel. */
static void admit(const Gate *jail, const pthread_attr_t *attributes, int socket, int marks)
{
    pthread_t thread;
    Admission *admission = memory_or_exit(malloc(sizeof *admission));
    *admission = (Admission){jail, socket, marks};
    if (pthread_create(&thread, attributes, serve_admitted, admission) != 0) {
        free(admission);
        fd_close(&socket);
        fd_close(&marks);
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
        goes_on = order.kind == ORDER_ADMIT || (order.kind == ORDER_REPLAN && receive_plan(jail));
        if (order.kind == ORDER_ADMIT)
            admit(jail, &attributes, order.channel, order.gates_channel);
    }
    _exit(EXIT_JAILEXEC_FAILED);
}
