#include "gate/network.h"

#include "base/fd.h"
#include "base/loop.h"
#include "gate/sockets.h"
#include "relay/request.h"

#include <errno.h>
#include <fcntl.h>

enum { TABLE_BYTES_MAX = 4 * 1024 * 1024 };

/* Whether the jail listens on the port. In /proc/PID/net, a listener's line has its port, then an address of zeros. */
static bool has_server(const Caller *caller, unsigned port)
{
    static const char *const tables[] = {"tcp", "tcp6", "udp", "udp6"};
    for (size_t index = 0; index < COUNT_OF(tables); index++) {
        Text table;
        if (read_file(caller->arena, AT_FDCWD, arena_format(caller->arena, "%d/net/%s", caller->thread, tables[index]),
                      TABLE_BYTES_MAX, &table) &&
            strstr(table.start, arena_format(caller->arena, ":%04X 00000000", port)))
            return true;
    }
    return false;
}

/*
 * Counts a destination toward the limit of ports. The jail's own servers do not count, because a test suite may start
 * many. Looking for such a server is slow, so that begins only halfway to the limit.
 */
static void count_destination(Gate *gate, const Caller *caller, const char *destination, unsigned port)
{
    unsigned limit = gate->setup->limits.ports;
    if (gate->setup->is_audit_only || map_get(&gate->network.destinations, destination) ||
        (gate->network.destination_count >= limit / 2 && has_server(caller, port)))
        return;
    map_put(gate->arena, &gate->network.destinations, arena_string(gate->arena, destination), gate);
    if (++gate->network.destination_count > limit)
        report_limit(gate->front, REASON_BEHAVIOUR, "swept more than the profile's limit of %u ports", limit);
}

/* The front starts the relay at the first request. If the command ends meanwhile, the answer no longer matters. */
static int ask_relay(Gate *gate, RelayRequest request)
{
    SCOPED_LOOP loop = NEW_LOOP;
    Channel relay = {gate->setup->relay, RELAY_REQUEST_BYTES_MAX, INFINITY};
    RelayRequest answer = {0};
    short has_answer = 0;
    short has_order = 0;
    bool is_sent = channel_send(&relay, code_relay_request, &request);
    while (is_sent && !has_answer && !has_order) {
        loop_watch(&loop, relay.socket, POLLIN, &has_answer);
        loop_watch(&loop, gate->front->channel.socket, POLLIN, &has_order);
        is_sent = loop_wait(&loop);
    }
    if (has_answer && channel_receive(&relay, &loop.arena, code_relay_request, &answer)) {
        fd_close(&answer.socket);
        return answer.result;
    }
    if (has_order)
        await_end(gate->front);
    else
        report_limit(gate->front, REASON_HOST, "lost the relay: it did not answer the gate");
    return ENETUNREACH;
}

/* The relay must never hold a Unix socket, with which it could reach the host's services. */
static int connect_through_relay(Gate *gate, int socket, const void *destination)
{
    RelayRequest request = *(const RelayRequest *)destination;
    int family = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) != 0)
        return errno;
    request.socket = socket;
    return family == AF_INET || family == AF_INET6 ? ask_relay(gate, request) : EINVAL;
}

/* A datagram names no command, so the relay is shown the socket that this command will ask from. */
static int connect_and_announce(Gate *gate, int socket, const void *destination)
{
    const GivenAddress *given = destination;
    int result = connect_briefly(socket, &given->address.any, given->length);
    return result ? result : connect_through_relay(gate, socket, &(RelayRequest){RELAY_EXPECT_QUESTIONS});
}

/* In a network of its own, the jail reaches the name server directly, over UDP. */
static int connect_to_stub(Gate *gate, const Caller *caller, const GivenAddress *given)
{
    if (!gate->operations->has_namespaces)
        return connect_for(gate, caller, connect_through_relay, &(RelayRequest){RELAY_CONNECT_TO_STUB});
    return gate->plan->is_session ? connect_for(gate, caller, connect_and_announce, given)
                                  : gate->operations->connect_inside(gate, caller, given);
}

static void name_missing_route(Gate *gate, Arena *arena, const char *destination, const char *flag)
{
    const char *message = arena_format(arena, "the jail has no route to %s; %s allows it", destination, flag);
    gate_violation(gate, (Violation){VIOLATION_NETWORK, destination, message, .is_retried = true});
}

int gate_connect(Gate *gate, const Caller *caller)
{
    Arena *arena = caller->arena;
    GivenAddress given;
    Endpoint endpoint;
    if (!read_given_address(caller, &given))
        return gate->operations->connect_inside(gate, caller, NULL);
    int result = connect_if_lent(gate, caller, &given);
    if (result != NOT_HANDLED)
        return result;
    /* Port 0 only asks the kernel for a route, as getaddrinfo does to sort its answers. */
    if (!endpoint_of(&given.address, &endpoint) || !endpoint.port)
        return gate->operations->connect_inside(gate, caller, &given);
    const char *host = format_address(arena, endpoint.address);
    const char *destination = format_host_port(arena, host, endpoint.port);
    bool has_relay = gate->setup->relay >= 0;
    bool is_relayed = has_relay && access_leads_outside(&gate->network.access, endpoint);
    if (has_relay && equal(host, RELAY_ADDRESS) && !is_relayed)
        return endpoint.port == STUB_PORT ? connect_to_stub(gate, caller, &given) : ECONNREFUSED;
    if (!is_relayed || ask_relay(gate, (RelayRequest){RELAY_KNOWS, -1, endpoint}) != true)
        count_destination(gate, caller, destination, endpoint.port);
    if (gate->front->is_ending)
        return EACCES;
    if (is_relayed)
        return connect_for(gate, caller, connect_through_relay, &(RelayRequest){RELAY_CONNECT, -1, endpoint});
    if (!address_is_loopback(endpoint.address) && access_denies_address(&gate->network.access, endpoint))
        gate_violation(
            gate, (Violation){VIOLATION_NETWORK, destination, denial_message(arena, destination), .is_retried = true});
    else if (!address_is_loopback(endpoint.address))
        name_missing_route(gate, arena, destination, arena_format(arena, "--allow-host %s", destination));
    else if (gate->plan->network == NETWORK_NONE)
        name_missing_route(gate, arena, destination, "--network loopback");
    return gate->operations->connect_inside(gate, caller, &given);
}
