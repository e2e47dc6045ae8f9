/* The network namespace stops connections. This names them, and notices a sweep of ports. */
#include "watch/gate.h"

#include <arpa/inet.h>
#include <sys/param.h>

enum { DESTINATIONS_MAX = 65536 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static bool is_local(const Address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(v6))
        return IN6_IS_ADDR_LOOPBACK(v6) || IN6_IS_ADDR_UNSPECIFIED(v6);
    uint32_t v4 = ntohl(address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr : v6->s6_addr32[3]);
    return v4 >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET || v4 == INADDR_ANY;
}

static const char *describe(Arena *arena, const Address *address)
{
    char host[INET6_ADDRSTRLEN] = "";
    bool is_v4 = address->any.sa_family == AF_INET;
    inet_ntop(address->any.sa_family, is_v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host,
              sizeof host);
    return arena_format(arena, is_v4 ? "%s:%u" : "[%s]:%u", host, ntohs(address->v4.sin_port));
}

/* A test suite may start many servers and call each, so every bind allows one destination more. */
static void count_destination(Gate *gate, const char *destination)
{
    if (gate->watch->is_audit_only || gate->destination_count == DESTINATIONS_MAX ||
        map_get(&gate->destinations, destination))
        return;
    map_put(gate->outcome->arena, &gate->destinations, arena_string(gate->outcome->arena, destination), gate);
    if (++gate->destination_count > gate->watch->limits->ports + gate->binds)
        outcome_decide(gate->outcome, REASON_BEHAVIOUR, "swept %u ports; the profile's limit is %u",
                       gate->destination_count, gate->watch->limits->ports);
}

int gate_connect(Gate *gate, const Caller *caller)
{
    Address address = {.v6 = {0}};
    if (!caller_read(caller, caller->arguments[1], &address, MIN((socklen_t)caller->arguments[2], sizeof address)))
        return GO_ON;
    /* Port 0 only asks the kernel for a route, as getaddrinfo does to sort its answers. */
    if ((address.any.sa_family != AF_INET && address.any.sa_family != AF_INET6) || !address.v4.sin_port)
        return GO_ON;
    const char *destination = describe(caller->arena, &address);
    count_destination(gate, destination);
    if (!is_local(&address) || !gate->watch->plan->has_loopback)
        gate_violation(gate,
                       (Violation){.kind = VIOLATION_NETWORK,
                                   .target = destination,
                                   .message = arena_format(caller->arena, "the jail has no route to %s", destination)});
    return GO_ON;
}
