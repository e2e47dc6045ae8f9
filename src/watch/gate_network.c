/* The network namespace stops connections. This names them, and notices a sweep of ports. */
#include "watch/gate.h"

#include "base/fd.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/param.h>

enum { TABLE_BYTES_MAX = 4 * 1024 * 1024 };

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

int gate_connect(Gate *gate, const Caller *caller)
{
    Address address = {.v6 = {0}};
    if (!caller_read(caller, caller->arguments[1], &address, MIN((socklen_t)caller->arguments[2], sizeof address)))
        return GO_ON;
    /* Port 0 only asks the kernel for a route, as getaddrinfo does to sort its answers. */
    if ((address.any.sa_family != AF_INET && address.any.sa_family != AF_INET6) || !address.v4.sin_port)
        return GO_ON;
    const char *destination = describe(caller->arena, &address);
    count_destination(gate, caller, destination, ntohs(address.v4.sin_port));
    if (!is_local(&address) || !gate->watch->plan->has_loopback)
        gate_violation(gate,
                       (Violation){.kind = VIOLATION_NETWORK,
                                   .target = destination,
                                   .message = arena_format(caller->arena, "the jail has no route to %s", destination)});
    return GO_ON;
}
