/* Real names, looked up outside with c-ares, and the addresses that stand for them inside. */
#pragma once

#include "base/map.h"
#include "relay/context.h"

enum { ADDRESSES_MAX = 8 };

typedef struct {
    Address items[ADDRESSES_MAX];
    unsigned count;
} Addresses;

typedef struct Resolver Resolver;

typedef struct {
    Resolver *resolver;
    const char *text;
    Address stand_in;
    Addresses addresses;
    bool is_pending;
    bool was_looked_up;
    bool is_unknown; /* as against a lookup that failed */
    double fresh_until;
} Name;

struct Resolver {
    const RelayContext *relay;
    struct ares_channeldata *channel;
    struct ares_channeldata *searching_channel; /* uses the search domains; for the proxies' own names alone */
    Name proxies[2];                            /* the secure one, then the plain one */
    Text hosts;
    Map names;
    LIST_OF(Name *) numbered; /* by their stand-in addresses */
    unsigned lookups;         /* that are pending */
    bool has_new_answers;     /* for the owner to act on, and to reset */
};

/* Reads the hosts file and the resolver's settings. */
void lookup_open(Resolver *resolver, const RelayContext *relay);
/* The name is looked up unless its addresses are fresh; NULL if the run has had too many names. */
Name *lookup_name(Resolver *resolver, const char *text);
/* The name of one of the relay's proxies. If `may_ask`, it is looked up unless its addresses are fresh. */
const Name *lookup_proxy(Resolver *resolver, const Proxy *proxy, bool may_ask);
const Name *name_of_stand_in(const Resolver *resolver, Address address);
/* Whether a name that has no address here may be left to a proxy. */
bool is_left_to_proxy(const RelayContext *relay, const char *name, unsigned port);
/* With -1, it only ends the lookups that have timed out. */
void lookup_serve(Resolver *resolver, int fd);
double lookup_deadline(const Resolver *resolver);
void lookup_close(Resolver *resolver);
