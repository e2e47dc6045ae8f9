/* The caller's proxy, as its environment names it. No I/O. */
#pragma once

#include "base/address.h"

typedef struct {
    const char *host; /* NULL if there is no proxy */
    unsigned port;
    bool is_socks;
    Text user; /* with no start if there is no login */
    Text password;
    const char *problem; /* why it cannot be used, or NULL */
} Proxy;

typedef struct {
    Proxy secure;
    Proxy plain; /* for port 80 */
    StringList exceptions;
} Proxies;

Proxies proxies_from_environment(Arena *arena);
/* The proxy that leads to a name or an address, or NULL. With port 0, any that might. */
const Proxy *proxy_for(const Proxies *proxies, const char *host, unsigned port);
/* Whether the variable names a proxy, and holds its credentials. `value` may be NULL. */
bool holds_proxy_credentials(const char *name, const char *value);

Text tunnel_request(Arena *arena, const Proxy *proxy, const char *host, unsigned port);

enum { TUNNEL_INCOMPLETE = 0, TUNNEL_MALFORMED = -1 };

/* The reply's HTTP status, or one of the above. `length` is that of its head. */
int read_tunnel_reply(Text bytes, size_t *length);
