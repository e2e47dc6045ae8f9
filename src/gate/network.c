/* The network namespace stops connections. This hands those for the outside to the relay, and notices a sweep. */
#include "gate/gate.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>

enum { TABLE_BYTES_MAX = 4 * 1024 * 1024, REFUSED_TARGETS_MAX = 4096 };

/* Honest tools try a refused host again and again, so each counts toward the limit once. */
static void note_refusal(void *context, const char *target, const char *message)
{
    Gate *gate = context;
    Violation violation = {.kind = VIOLATION_NETWORK, .target = target, .message = message};
    if (map_get(&gate->refused, target)) {
        outcome_add_violation(gate->outcome, violation);
        return;
    }
    if (gate->refused_count++ < REFUSED_TARGETS_MAX)
        map_put(gate->outcome->arena, &gate->refused, arena_string(gate->outcome->arena, target), gate);
    gate_violation(gate, violation);
}

static void note_excess(void *context, const char *message)
{
    const Gate *gate = context;
    outcome_decide(gate->outcome, REASON_BEHAVIOUR, "%s", message);
}

Relay *gate_open_relay(Gate *gate)
{
    const int *handles = gate->watch->jail->handles;
    if (handles[HANDLE_RELAY] < 0)
        return NULL;
    return relay_open((RelaySetup){gate->outcome->arena, gate->watch->policy, handles[HANDLE_STUB],
                                   handles[HANDLE_RELAY], &gate->outcome->traffic, gate, note_refusal, note_excess});
}

/* In these tables a listening socket's line has its port, then a remote address of zeros. */
static bool has_server(const Caller *caller, unsigned port)
{
    static const char *const tables[] = {"tcp", "tcp6", "udp", "udp6"};
    for (size_t index = 0; index < COUNT_OF(tables); index++) {
        Text table;
        if (read_file(caller->arena, AT_FDCWD,
                      arena_format(caller->arena, "/proc/%d/net/%s", caller->thread, tables[index]), TABLE_BYTES_MAX,
                      &table) &&
            strstr(table.start, arena_format(caller->arena, ":%04X 00000000", port)))
            return true;
    }
    return false;
}

/* A test suite may start many servers and call each. Telling that is slow, so it begins halfway to the limit. */
static void count_destination(Gate *gate, const Caller *caller, const char *destination, unsigned port)
{
    unsigned limit = gate->watch->limits->ports;
    if (gate->watch->is_audit_only || map_get(&gate->destinations, destination) ||
        (gate->destination_count >= limit / 2 && has_server(caller, port)))
        return;
    map_put(gate->outcome->arena, &gate->destinations, arena_string(gate->outcome->arena, destination), gate);
    if (++gate->destination_count > limit)
        outcome_decide(gate->outcome, REASON_BEHAVIOUR, "swept more than the profile's limit of %u ports", limit);
}

static int connect_outside(const Gate *gate, int socket, const void *destination)
{
    return relay_connect(gate->relay, socket, *(const Endpoint *)destination);
}

static int connect_to_stub(const Gate *gate, int socket, const void *destination)
{
    (void)destination;
    return relay_connect_to_stub(gate->relay, socket);
}

/* The relay goes by our copy of the address. */
int gate_connect(Gate *gate, const Caller *caller)
{
    GivenAddress given;
    Endpoint endpoint;
    if (!read_given_address(caller, &given))
        return connect_inside(gate, caller, NULL);
    /* Port 0 only asks the kernel for a route, as getaddrinfo does to sort its answers. */
    if (!endpoint_of(&given.address, &endpoint) || !endpoint.port)
        return connect_inside(gate, caller, &given);
    const char *host = format_address(caller->arena, endpoint.address);
    const char *destination = format_host_port(caller->arena, host, endpoint.port);
    bool is_relayed = gate->relay && relay_takes(gate->relay, endpoint);
    if (gate->relay && equal(host, RELAY_ADDRESS) && !is_relayed)
        return endpoint.port != STUB_PORT ? ECONNREFUSED
               : gate->watch->plan->isolation == ISOLATION_NAMESPACES
                   ? connect_inside(gate, caller, &given)
                   : connect_for(gate, caller, connect_to_stub, NULL);
    if (!is_relayed || !relay_knows(gate->relay, endpoint.address))
        count_destination(gate, caller, destination, endpoint.port);
    if (is_relayed && !gate->outcome->reason)
        return connect_for(gate, caller, connect_outside, &endpoint);
    if (!address_is_loopback(endpoint.address))
        note_refusal(gate, destination,
                     arena_format(caller->arena, "the jail has no route to %s; --allow-host %s allows it", destination,
                                  destination));
    else if (gate->watch->plan->network == NETWORK_NONE)
        note_refusal(
            gate, destination,
            arena_format(caller->arena, "the jail has no route to %s; --network loopback allows it", destination));
    return connect_inside(gate, caller, &given);
}
