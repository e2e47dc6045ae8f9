#include "session/relaying.h"

#include "base/fd.h"
#include "base/units.h"
#include "relay/main.h"
#include "session/inspection.h"

#include <errno.h>

int relaying_open(Relaying *relay, const Jail *jail, RoleProcess *waiting, Reports *reports)
{
    int gates = -1;
    *relay = (Relaying){jail, reports, waiting, .gate = -1, .deadline = INFINITY};
    if (jail->handles[HANDLE_RELAY] >= 0 && !channel_pair(&relay->gate, &gates))
        outcome_decide(reports->outcome, REASON_HOST, "cannot make the relay's socket: %m");
    return gates;
}

void relaying_watch(Relaying *relay, Loop *loop)
{
    loop_watch(loop, relay->gate, POLLIN, &relay->has_request);
    loop_watch(loop, relay->gate < 0 ? -1 : relay->jail->handles[HANDLE_STUB], POLLIN, &relay->has_question);
    loop_watch(loop, relay->process.id ? relay->process.channel.socket : -1, POLLIN, &relay->has_report);
    loop_wake_at(loop, relay->process.id ? relay->deadline : INFINITY);
}

static void lose(Relaying *relay)
{
    outcome_lose(relay->reports->outcome, "relay");
    (void)role_stop(&relay->process);
}

static void send_order(Relaying *relay, const Order *order)
{
    /* One that has gone says so by the end of its channel, after what it has reported. */
    if (!channel_send(&relay->process.channel, code_order, order) && errno != EPIPE)
        lose(relay);
}

RelaySetup relay_setup(Arena *arena, const Policy *policy, const Jail *jail)
{
    return (RelaySetup){policy->limits,
                        policy->network,
                        policy->reachable_hosts,
                        policy->denied_hosts,
                        policy->private_ranges,
                        relay_environment(arena),
                        jail->handles[HANDLE_STUB],
                        jail->handles[HANDLE_RELAY],
                        .gate = -1,
                        .init = -1};
}

static void start(Relaying *relay, int init, size_t published)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD gate = fd_take(&relay->gate);
    RelaySetup setup = relay_setup(&arena, relay->reports->setup->check->policy, relay->jail);
    setup.gate = gate;
    setup.init = init;
    setup.published = (unsigned)published;
    if (take_or_start_relay(relay->waiting, &relay->process))
        send_order(relay, &(Order){ORDER_BEGIN_RELAY, .relay = setup});
    else
        outcome_decide(relay->reports->outcome, REASON_HOST, "cannot start the relay: %m");
}

void relaying_publish(Relaying *relay, const Publication *publication)
{
    Outcome *outcome = relay->reports->outcome;
    SCOPED_FD relays = -1;
    SCOPED_FD inits = -1;
    Error error;
    if (!publication->count)
        return;
    if (!(channel_pair(&relays, &inits) || fail_errno(&error, "cannot make the relay's socket")) ||
        !jail_send(&relay->jail->init, &(JailOrder){JAIL_SOCKETS, inits}, &error)) {
        outcome_decide(outcome, REASON_HOST, "%s", error.message);
        return;
    }
    start(relay, relays, publication->count);
    for (size_t index = 0; index < publication->count && relay->process.id; index++)
        send_order(relay, &(Order){ORDER_PUBLISH, .listener = publication->listeners[index],
                                   .port = publication->ports[index]});
}

static const char *kept(Arena *arena, const char *string)
{
    return string ? arena_string(arena, string) : NULL;
}

void take_traffic(Outcome *outcome, const Traffic *traffic)
{
    outcome->traffic.omitted = traffic->omitted;
    outcome->traffic.requests_omitted = traffic->requests_omitted;
    FOR_EACH (request, traffic->requests)
        traffic_add_request(outcome->arena, &outcome->traffic, *request);
    FOR_EACH (entry, traffic->connections) {
        Connection *copy = NEW(outcome->arena, Connection);
        *copy = **entry;
        copy->host = kept(outcome->arena, copy->host);
        copy->address = kept(outcome->arena, copy->address);
        copy->error = kept(outcome->arena, copy->error);
        LIST_ADD(outcome->arena, &outcome->traffic.connections, copy);
    }
}

static void receive_report(Relaying *relay)
{
    SCOPED_ARENA arena = {0};
    Outcome *outcome = relay->reports->outcome;
    Report report = {0};
    bool is_finishing = isfinite(relay->deadline);
    if (!channel_receive(&relay->process.channel, &arena, code_report, &report)) {
        lose(relay);
    } else if (report.kind == REPORT_TRAFFIC && is_finishing) {
        take_traffic(outcome, &report.traffic);
        (void)role_stop(&relay->process);
    } else if (!reports_take_common(relay->reports, &report)) {
        errno = EBADMSG;
        lose(relay);
    } else if (report.is_question && !is_finishing && !outcome->reason) {
        send_order(relay, &(Order){ORDER_ANSWER, .is_yes = true});
    }
}

void relaying_serve(Relaying *relay)
{
    errno = ETIMEDOUT;
    if (relay->has_report)
        receive_report(relay);
    else if (relay->process.id && monotonic_now() >= relay->deadline)
        lose(relay);
    else if ((relay->has_request || relay->has_question) && !relay->reports->outcome->reason)
        start(relay, -1, 0);
}

/* A payload that sends a question and exits at once still has it named, if the name is refused. */
void relaying_finish(Relaying *relay, double seconds)
{
    int stub = relay->jail->handles[HANDLE_STUB];
    if (relay->gate >= 0 && !relay->reports->outcome->reason && poll(&(struct pollfd){stub, POLLIN}, 1, 0) > 0)
        start(relay, -1, 0);
    fd_close(&relay->gate);
    relay->deadline = monotonic_now() + seconds + relay->process.channel.patience;
    if (relay->process.id)
        send_order(relay, &(Order){ORDER_FINISH, .seconds = seconds});
}

bool relaying_is_over(const Relaying *relay)
{
    return !relay->process.id;
}

void relaying_close(Relaying *relay)
{
    relaying_finish(relay, 0);
    while (relay->process.id) {
        errno = ETIMEDOUT;
        if (monotonic_now() < relay->deadline && channel_has_message(&relay->process.channel, relay->deadline))
            receive_report(relay);
        else
            lose(relay);
    }
}
