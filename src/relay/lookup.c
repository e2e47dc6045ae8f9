#include "relay/lookup.h"

#include "base/fd.h"
#include "base/units.h"
#include "relay/hosts.h"

#include <ares.h>
#include <fcntl.h>
#include <math.h>
#include <sys/epoll.h>
#include <sys/param.h>

/* 198.18.0.1. The range is set aside for benchmarks, and is never on the internet. */
#define FIRST_STAND_IN 0xC6120001
#define FRESH_SECONDS 30

enum { NAMES_MAX = 65536, TRY_MILLISECONDS = 2000, HOSTS_BYTES_MAX = 64 * 1024 * 1024 };

static void watch_socket(void *context, ares_socket_t fd, int reads, int writes)
{
    const RelayContext *relay = context;
    struct epoll_event event = {(reads ? EPOLLIN : 0) | (writes ? EPOLLOUT : 0),
                                {.u64 = RESOLVER_EVENT + (unsigned)fd}};
    /* If it cannot be watched, the lookup times out. */
    if (epoll_ctl(relay->events, event.events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL, fd, &event) != 0 && event.events)
        (void)epoll_ctl(relay->events, EPOLL_CTL_ADD, fd, &event);
}

static ares_channel open_channel(const RelayContext *relay, bool searches, int tries)
{
    ares_channel channel;
    struct ares_options options = {.flags = (searches ? 0 : ARES_FLAG_NOSEARCH) | ARES_FLAG_NOALIASES,
                                   .timeout = TRY_MILLISECONDS,
                                   .tries = tries,
                                   .ndomains = 0,
                                   .lookups = (char[]){"b"},
                                   .sock_state_cb = watch_socket,
                                   .sock_state_cb_data = (void *)relay};
    int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB;
    return ares_init_options(&channel, &options, given | (searches ? 0 : ARES_OPT_DOMAINS)) == ARES_SUCCESS ? channel
                                                                                                            : NULL;
}

void lookup_open(Resolver *resolver, const RelayContext *relay)
{
    const Proxies *proxies = &relay->proxies;
    bool is_proxied = proxies->secure.host || proxies->plain.host;
    /*
     * The payload's names get no search domain, as that would look up a name that is not allowed. Behind a proxy there
     * is often no DNS for the outside, and each lookup must wait for that to show.
     */
    *resolver = (Resolver){relay,
                           open_channel(relay, false, is_proxied ? 1 : 2),
                           is_proxied ? open_channel(relay, true, 2) : NULL,
                           {{resolver, proxies->secure.host}, {resolver, proxies->plain.host}}};
    if (!read_file(relay->arena, AT_FDCWD, "/etc/hosts", HOSTS_BYTES_MAX, &resolver->hosts))
        resolver->hosts = text_of("");
}

/* IPv4 comes first, as a broken IPv6 route hangs where a missing IPv4 route fails at once. */
static void keep_addresses(Name *name, AddressList found)
{
    Addresses *kept = &name->addresses;
    kept->count = 0;
    FOR_EACH (address, found)
        if (address_is_v4(*address) && kept->count < ADDRESSES_MAX - 2)
            kept->items[kept->count++] = *address;
    FOR_EACH (address, found)
        if (!address_is_v4(*address) && kept->count < ADDRESSES_MAX)
            kept->items[kept->count++] = *address;
    name->was_looked_up = true;
    name->fresh_until = monotonic_now() + FRESH_SECONDS;
}

static AddressList addresses_in_answer(Arena *arena, const struct ares_addrinfo *answer)
{
    AddressList found = {0};
    for (const struct ares_addrinfo_node *node = answer->nodes; node; node = node->ai_next) {
        SocketAddress given = {.v6 = {0}};
        Endpoint endpoint;
        memcpy(&given, node->ai_addr, MIN(node->ai_addrlen, sizeof given));
        if (endpoint_of(&given, &endpoint))
            LIST_ADD(arena, &found, endpoint.address);
    }
    return found;
}

/* After a failure the earlier addresses stand. */
static void note_answer(void *context, int status, int timeouts, struct ares_addrinfo *found)
{
    (void)timeouts;
    SCOPED_ARENA arena = {0};
    Name *name = context;
    name->is_pending = false;
    name->was_looked_up = name->resolver->has_new_answers = true;
    name->resolver->lookups--;
    name->is_unknown = status == ARES_ENOTFOUND || status == ARES_ENODATA || status == ARES_EBADNAME;
    if (status == ARES_SUCCESS)
        keep_addresses(name, addresses_in_answer(&arena, found));
    else if (proxy_for(&name->resolver->relay->proxies, name->text, ANY_PORT))
        name->fresh_until = monotonic_now() + FRESH_SECONDS;
    if (found)
        ares_freeaddrinfo(found);
}

static Name *add_name(Resolver *resolver, const char *text)
{
    const RelaySetup *setup = resolver->relay->setup;
    /* A session's names stay from command to command, as its processes may have kept their addresses. */
    unsigned most = setup->is_session ? NAMES_MAX : MIN(setup->limits.connections + 2, NAMES_MAX);
    if (resolver->numbered.count == most) {
        relay_exceed(resolver->relay, "looked up more names than the profile allows connections");
        return NULL;
    }
    Name *name = NEW(resolver->relay->arena, Name);
    *name = (Name){resolver, arena_string(resolver->relay->arena, text),
                   address_v4(FIRST_STAND_IN + (uint32_t)resolver->numbered.count)};
    LIST_ADD(resolver->relay->arena, &resolver->numbered, name);
    map_put(resolver->relay->arena, &resolver->names, name->text, name);
    return name;
}

static void refresh(Name *name, ares_channel channel)
{
    if (name->is_pending || monotonic_now() < name->fresh_until)
        return;
    SCOPED_ARENA arena = {0};
    AddressList listed = addresses_in_hosts(&arena, name->resolver->hosts, name->text);
    if (listed.count)
        keep_addresses(name, listed);
    if (listed.count || !channel)
        return;
    name->is_pending = true;
    name->resolver->lookups++;
    ares_getaddrinfo(channel, name->text, NULL, &(struct ares_addrinfo_hints){.ai_flags = ARES_AI_NOSORT}, note_answer,
                     name);
}

Name *lookup_name(Resolver *resolver, const char *text)
{
    Name *name = map_get(&resolver->names, text);
    name = name ? name : add_name(resolver, text);
    if (name)
        refresh(name, resolver->channel);
    return name;
}

const Name *lookup_proxy(Resolver *resolver, const Proxy *proxy, bool may_ask)
{
    Name *name = &resolver->proxies[proxy == &resolver->relay->proxies.plain];
    if (may_ask)
        refresh(name, resolver->searching_channel);
    return name;
}

const Name *name_of_stand_in(const Resolver *resolver, Address address)
{
    uint32_t number = address_v4_number(address) - FIRST_STAND_IN;
    const Name *name =
        address_is_v4(address) && number < resolver->numbered.count ? resolver->numbered.items[number] : NULL;
    /* A stand-in is easy to guess, and must not lead anywhere before the real addresses can be judged. */
    return name && name->was_looked_up ? name : NULL;
}

bool is_left_to_proxy(const RelayContext *relay, const char *name, unsigned port)
{
    /* Nobody means such a name by "public", and the proxy would look for it in its own network. */
    const char *last_dot = strrchr(name, '.');
    bool is_internal =
        !last_dot || is_word_in(last_dot + 1, "localhost localdomain local internal lan home corp arpa svc");
    return proxy_for(&relay->proxies, name, port) && (!is_internal || access_lists_name(&relay->access, name, port));
}

void lookup_serve(Resolver *resolver, int fd)
{
    /* A channel passes over a socket that is not its own. */
    if (resolver->channel)
        ares_process_fd(resolver->channel, fd, fd);
    if (resolver->searching_channel)
        ares_process_fd(resolver->searching_channel, fd, fd);
}

static double deadline_of(ares_channel channel)
{
    struct timeval wait;
    if (!channel || !ares_timeout(channel, NULL, &wait))
        return INFINITY;
    return monotonic_now() + (double)wait.tv_sec + (double)wait.tv_usec / 1e6;
}

double lookup_deadline(const Resolver *resolver)
{
    return resolver->lookups ? fmin(deadline_of(resolver->channel), deadline_of(resolver->searching_channel))
                             : INFINITY;
}

void lookup_close(Resolver *resolver)
{
    if (resolver->channel)
        ares_destroy(resolver->channel);
    if (resolver->searching_channel)
        ares_destroy(resolver->searching_channel);
}
