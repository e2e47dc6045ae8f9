#include "session/live/network.h"

#include "base/fd.h"
#include "session/inspection.h"
#include "session/relaying.h"

#include <errno.h>

static bool send_order(const Network *network, const Order *order, Error *error)
{
    return channel_send(&network->relay.channel, code_order, order) || role_lost("relay", error);
}

static bool start_relay(Network *network, Error *error)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD relays = -1;
    SCOPED_FD inits = -1;
    const Run *run = network->run;
    if (network->relay.id)
        return true;
    if (!channel_pair(&relays, &inits) || !take_or_start_relay(&network->run->waiting_relay, &network->relay))
        return fail_errno(error, "cannot start the relay");
    RelaySetup setup = relay_setup(&arena, run->submission.policy, &run->jail);
    setup.init = relays;
    setup.is_session = true;
    return jail_send(&run->jail.init, &(JailOrder){JAIL_SOCKETS, inits}, error) &&
           send_order(network, &(Order){ORDER_BEGIN_RELAY, .relay = setup}, error);
}

static bool forward(Network *network, int listener, unsigned port, Error *error)
{
    return start_relay(network, error) &&
           send_order(network, &(Order){ORDER_PUBLISH, .listener = listener, .port = port}, error);
}

bool network_open(Network *network, Error *error)
{
    Publication *fixed = &network->run->publication;
    FOR_EACH (entry, network->run->submission.policy->published)
        if (!equal(*entry, PUBLISH_ANY) && !parse_port_pair(*entry, &network->ports[network->port_count++], error))
            return false;
    for (size_t index = 0; index < fixed->count; index++)
        if (!forward(network, fixed->listeners[index], fixed->ports[index], error))
            return false;
    publication_close(fixed);
    /* One that waits is not confined yet, and each worker would inherit its channel. */
    return !network->run->waiting_relay.id || start_relay(network, error);
}

bool network_admit(Network *network, int workers, int gates, Error *error)
{
    return start_relay(network, error) &&
           send_order(network, &(Order){ORDER_ADMIT, .channel = workers, .gates_channel = gates}, error);
}

void network_watch(Network *network, Loop *loop)
{
    loop_watch(loop, network->relay.id ? -1 : network->run->jail.handles[HANDLE_STUB], POLLIN, &network->has_question);
    loop_watch(loop, network->relay.id ? network->relay.channel.socket : -1, POLLIN, &network->has_report);
}

/* All that it tells the server is why it cannot go on. */
bool network_serve(Network *network, Error *error)
{
    SCOPED_ARENA arena = {0};
    Report report = {0};
    if (!network->has_report)
        return !network->has_question || start_relay(network, error);
    if (!channel_receive(&network->relay.channel, &arena, code_report, &report))
        return role_lost("relay", error);
    errno = EBADMSG;
    return report.kind == REPORT_LIMIT ? fail(error, "%s", report.text) : role_lost("relay", error);
}

void network_close(Network *network)
{
    (void)role_stop(&network->relay);
}

static bool listen_for(PortPair *ports, int *listener, Error *error)
{
    SocketAddress address = {0};
    socklen_t length = sizeof address;
    if (!listen_on_loopback(ports->host, listener) || getsockname(*listener, &address.any, &length) != 0)
        return fail_as(error, errno == EADDRINUSE ? ERROR_IN_USE : ERROR_FORBIDDEN,
                       "cannot publish on 127.0.0.1:%u (%m); name another port, as in HOSTPORT:%u", ports->host,
                       ports->jail);
    ports->host = ntohs(address.v4.sin_port);
    return true;
}

bool network_publish(Network *network, bool is_request, PortPair *ports, Error *error)
{
    SCOPED_FD listener = -1;
    const Policy *policy = network->run->submission.policy;
    for (const PortPair *known = network->ports; known < network->ports + network->port_count; known++) {
        if (known->jail == ports->jail && (!ports->host || known->host == ports->host)) {
            *ports = *known;
            return true;
        }
    }
    if (is_request && !list_contains(policy->published, PUBLISH_ANY))
        return fail_as(error, ERROR_FORBIDDEN,
                       "a request may publish a port only if the session was started with --publish any");
    if (policy->network == NETWORK_NONE)
        return fail_as(error, ERROR_FORBIDDEN, "the session has no network; start one with --network loopback");
    if (network->port_count == PUBLISHED_MAX)
        return fail(error, "at most %d ports can be published", PUBLISHED_MAX);
    /* Without namespaces the payload's server is on the host's loopback already. */
    if (network->run->plan.isolation != ISOLATION_NAMESPACES && (!ports->host || ports->host == ports->jail))
        ports->host = ports->jail;
    else if (!listen_for(ports, &listener, error) || !forward(network, listener, ports->jail, error))
        return false;
    network->ports[network->port_count++] = *ports;
    return true;
}
