#include "relay/main.h"

#include "base/fd.h"
#include "base/units.h"
#include "jail/identity.h"
#include "jail/landlock.h"
#include "jail/reporter.h"
#include "relay/http/inspector.h"
#include "relay/relay.h"
#include "relay/request.h"
#include "relay/session.h"

#include <stdlib.h>

/* Delivery is given up when no byte has moved for this long. */
#define DELIVERY_PATIENCE 10

StringList relay_environment(Arena *arena)
{
    StringList names = list_split(
        arena,
        "https_proxy HTTPS_PROXY http_proxy HTTP_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY RES_OPTIONS LOCALDOMAIN",
        " ");
    StringList variables = {0};
    FOR_EACH (name, names)
        if (getenv(*name))
            LIST_ADD(arena, &variables, arena_format(arena, "%s=%s", *name, getenv(*name)));
    return variables;
}

static void report_refusal(void *front, const char *target, const char *message)
{
    (void)report_and_ask(
        front, (Report){REPORT_VIOLATION, .violation = {VIOLATION_NETWORK, target, message, .is_retried = true}});
}

static void report_excess(void *front, const char *message)
{
    report_limit(front, REASON_BEHAVIOUR, "%s", message);
}

static bool serve(Relay *relay, RelayAccount *account, Reporter *front, Channel gate)
{
    SCOPED_LOOP loop = NEW_LOOP;
    short has_order = 0;
    while (!has_order && !front->has_order) {
        short has_request = 0;
        loop_watch(&loop, front->channel.socket, POLLIN, &has_order);
        loop_watch(&loop, gate.socket, POLLIN, &has_request);
        relay_watch(relay, &loop);
        if (!loop_wait(&loop))
            return false;
        (void)relay_serve(relay);
        if (has_request && !answer_gate(relay, account, &gate))
            fd_close(&gate.socket);
    }
    return true;
}

/* A payload may write and exit before we have even dialled. As a kernel would, we still deliver what it sent. */
static bool deliver_the_rest(Relay *relay, const Reporter *front, double seconds)
{
    SCOPED_LOOP loop = NEW_LOOP;
    double deadline = monotonic_now() + seconds;
    double give_up = monotonic_now() + DELIVERY_PATIENCE;
    short is_cut_short = 0;
    while (!is_cut_short && relay_backlog(relay) && monotonic_now() < fmin(give_up, deadline)) {
        loop_watch(&loop, front->channel.socket, POLLIN, &is_cut_short);
        loop_wake_at(&loop, fmin(give_up, deadline));
        relay_watch(relay, &loop);
        if (!loop_wait(&loop))
            return false;
        give_up = relay_serve(relay) ? monotonic_now() + DELIVERY_PATIENCE : give_up;
    }
    return true;
}

/* The relay's seccomp filter allows no call that takes a path. An empty Landlock ruleset is a second barrier. */
static bool confine(const Channel *front, Error *error)
{
    Ruleset nothing;
    return become_nobody(error) && ruleset_create(&nothing, false, error) && ruleset_enter(&nothing, error) &&
           role_enter_filter(front, FILTER_RELAY, error);
}

static int run_relay(const Channel *channel)
{
    Arena arena = {0};
    Error error;
    Reporter front = NEW_REPORTER(channel);
    Order order = next_order(&front, &arena);
    Inspector *inspector = order.kind == ORDER_INSPECT ? inspector_open(&arena, &order.inspection, &error) : NULL;
    if (order.kind == ORDER_INSPECT) {
        report(&front, inspector ? (Report){REPORT_AUTHORITY, .text = inspector->certificate}
                                 : (Report){REPORT_LIMIT, .reason = REASON_HOST, .text = error.message});
        order = inspector ? next_order(&front, &arena) : order;
    }
    if (order.kind != ORDER_BEGIN_RELAY)
        return EXIT_JAILEXEC_FAILED;
    RelayAccount account = {{&front, report_refusal, report_excess}};
    FOR_EACH (variable, order.relay.environment)
        if (putenv((char *)*variable) != 0)
            return EXIT_JAILEXEC_FAILED;
    Relay *relay = relay_open(&arena, &order.relay, &account, inspector);
    for (unsigned count = 0; relay && count < order.relay.published; count++) {
        Order next = next_order(&front, &arena);
        relay_publish(relay, next.listener, next.port);
    }
    if (!(relay || fail_errno(&error, "cannot start the relay")) || !confine(channel, &error)) {
        report_limit(&front, REASON_HOST, "%s", error.message);
        return EXIT_JAILEXEC_FAILED;
    }
    if (order.relay.is_session)
        return relay_serve_session(relay, &front, &account);
    if (!serve(relay, &account, &front, (Channel){order.relay.gate, RELAY_REQUEST_BYTES_MAX, INFINITY}) ||
        !deliver_the_rest(relay, &front, next_order(&front, &arena).seconds))
        return EXIT_JAILEXEC_FAILED;
    relay_close(relay);
    report(&front, (Report){REPORT_TRAFFIC, .traffic = account.traffic});
    return 0;
}

const Role RELAY_ROLE = {"jailexec-relay", run_relay, REPORT_BYTES_MAX};
