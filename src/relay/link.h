/* The open connections. A link is one of them: its dialling, the proxy's tunnel, the TLS server name, and its end. */
#pragma once

#include "relay/lookup.h"

typedef struct Link Link;

typedef struct {
    RelayContext *relay;
    Resolver *resolver;
    Link **slots;
    unsigned slots_used;
    double next_deadline; /* of those that are not open yet */
    int empty_pipe[2];
} Links;

Links links_new(RelayContext *relay, Resolver *resolver);
/* Returns NULL and sets errno if the connection has failed already. */
Link *link_open(Links *links, const char *host, unsigned port, Addresses addresses, const Proxy *proxy);
/* `inner` is our end of the payload's socket, or -1. After a failure the link is gone, and errno is set. */
bool link_attach(Links *links, Link *link, int inner);

/* Call after an event on that slot. */
void links_serve(Links *links, size_t slot);
/* Call at the next deadline, and when a lookup has ended. */
void links_serve_unopened(Links *links);
/* How many hold bytes that the payload has sent and we have not. */
unsigned links_backlog(const Links *links);
/* See relay_settle and relay_renew. */
void links_settle(const Links *links, RelayAccount *account);
void links_list_anew(const Links *links, RelayAccount *account);
void links_close(Links *links);
