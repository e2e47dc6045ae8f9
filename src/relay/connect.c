#include "relay/connect.h"

#include "relay/join.h"

#include <errno.h>
#include <sys/socket.h>

typedef struct {
    const char *host;
    const char *target;
    Addresses addresses;
    const Proxy *proxy;
} Route;

/* Why the policy denies the name, or NULL. One denied address is enough, as the others may be the same server's. */
static const char *denial_of_name(const Access *access, Arena *arena, const Addresses *found, unsigned port,
                                  const Route *route)
{
    if (access_denies_name(access, route->host, port))
        return denial_message(arena, route->target);
    for (const Address *address = found->items; address < found->items + found->count; address++)
        if (access_denies_address(access, (Endpoint){*address, port}))
            return denial_message(
                arena, arena_format(arena, "%s leads to %s, which", route->host, format_address(arena, *address)));
    return NULL;
}

static bool judge_name(const RelayContext *relay, Arena *arena, const Addresses *found, unsigned port, Route *route)
{
    const char *denial = denial_of_name(&relay->access, arena, found, port, route);
    if (denial) {
        relay_refuse(relay, route->target, denial, NULL);
        return false;
    }
    if (!access_allows_name(&relay->access, route->host, port)) {
        relay_refuse(relay, route->target, arena_format(arena, "the port %u of %s is not allowed", port, route->host),
                     arena_format(arena, "--allow-host %s", route->target));
        return false;
    }
    const char *kind = NULL;
    const char *forbidden = NULL;
    for (const Address *address = found->items; address < found->items + found->count; address++) {
        const char *its_kind = access_forbids_dialling(&relay->access, *address);
        if (!its_kind) {
            route->addresses.items[route->addresses.count++] = *address;
        } else if (!kind) {
            kind = its_kind;
            forbidden = format_address(arena, *address);
        }
    }
    route->proxy = proxy_for(&relay->proxies, route->host, port);
    /* A proxy chooses among the addresses by itself, so with a proxy, one forbidden address refuses the name. */
    if (!kind || (route->addresses.count && !route->proxy)) {
        route->proxy = found->count || is_left_to_proxy(relay, route->host, port) ? route->proxy : NULL;
        return true;
    }
    relay_refuse(relay, route->target,
                 arena_format(arena, "%s leads to %s, which is %s address", route->host, forbidden, kind),
                 arena_format(arena, "--allow-host %s --allow-private %s", route->target, forbidden));
    return false;
}

static bool judge_address(const RelayContext *relay, Arena *arena, Endpoint destination, Route *route)
{
    if (access_denies_address(&relay->access, destination)) {
        relay_refuse(relay, route->target, denial_message(arena, route->target), NULL);
        return false;
    }
    const char *kind = access_forbids_dialling(&relay->access, destination.address);
    if (access_names_exactly(&relay->access, destination) ||
        (!kind && access_allows_address(&relay->access, destination))) {
        route->addresses = (Addresses){{destination.address}, 1};
        if (!address_is_loopback(destination.address))
            route->proxy = proxy_for(&relay->proxies, route->host, destination.port);
        return true;
    }
    relay_refuse(relay, route->target,
                 kind ? arena_format(arena, "%s is %s address", route->host, kind)
                      : arena_format(arena, "%s is not on the allowlist", route->target),
                 arena_format(arena, "--allow-host %s", route->target));
    return false;
}

static bool judge(const Resolver *resolver, Arena *arena, Endpoint destination, Route *route)
{
    const RelayContext *relay = resolver->relay;
    const Name *name = name_of_stand_in(resolver, destination.address);
    bool is_localhost = access_means_localhost(&relay->access, destination);
    route->host = name ? name->text : is_localhost ? "localhost" : format_address(arena, destination.address);
    route->target = format_host_port(arena, route->host, destination.port);
    if (!name && !is_localhost)
        return judge_address(relay, arena, destination, route);
    bool is_allowed = judge_name(relay, arena, name ? &name->addresses : &(Addresses){{destination.address}, 1},
                                 destination.port, route);
    route->proxy = is_localhost ? NULL : route->proxy;
    return is_allowed;
}

static int option_of(int socket, int name)
{
    int value = 0;
    return getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 ? value : -1;
}

/*
 * UDP never leaves the jail. To an allowed host it is no violation, because resolvers connect a UDP socket just to sort
 * their answers, and clients fall back from QUIC to TCP.
 */
static int refuse_datagrams(const Resolver *resolver, Arena *arena, Endpoint destination)
{
    const RelayContext *relay = resolver->relay;
    const char *target = format_host_port(arena, format_address(arena, destination.address), destination.port);
    if (!name_of_stand_in(resolver, destination.address) && !access_allows_address(&relay->access, destination))
        relay_refuse(relay, target,
                     arena_format(arena, "only TCP leaves the jail, so there is no route for UDP to %s", target), NULL);
    return ENETUNREACH;
}

int connect_if_allowed(Links *links, int socket, Endpoint destination)
{
    const RelayContext *relay = links->relay;
    SCOPED_ARENA arena = {0};
    SocketAddress peer;
    Route route = {0};
    int protocol = option_of(socket, SO_PROTOCOL);
    if (protocol < 0)
        return errno;
    if (protocol != IPPROTO_TCP)
        return refuse_datagrams(links->resolver, &arena, destination);
    /* Some programs connect a second time to learn how the first went. */
    if (getpeername(socket, &peer.any, &(socklen_t){sizeof peer}) == 0)
        return EISCONN;
    if (!judge(links->resolver, &arena, destination, &route))
        return EACCES;
    unsigned limit = relay->setup->limits.connections;
    if (++relay->account->attempts > limit) {
        relay_exceed(relay, arena_format(&arena, "made more than the profile's limit of %u connections", limit));
        return EACCES;
    }
    Link *link = link_open(links, route.host, destination.port, route.addresses, route.proxy);
    return link && link_attach(links, link, join_payload(relay->setup->listener, socket)) ? 0 : errno;
}
