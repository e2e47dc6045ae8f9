/* What one run's relay may do, how much it has sent, and how it reports a refusal. */
#pragma once

#include "relay/access.h"
#include "relay/proxy.h"
#include "relay/relay.h"

enum { LINKS_MAX = 2048 };

/* An event's data is a link's slot, the first of these plus a stream's, or the second plus a resolver's descriptor. */
enum { STREAM_EVENT = LINKS_MAX, RESOLVER_EVENT = 2 * LINKS_MAX };

typedef struct {
    const RelaySetup *setup;
    RelayAccount *account; /* of the command whose work is being done */
    Arena *arena;
    Access access;
    Proxies proxies;
    int events;                  /* the epoll descriptor for all sockets */
    uint64_t sent;               /* by all commands */
    struct Inspector *inspector; /* NULL unless the HTTP of some hosts is read */
} RelayContext;

/* `flag` is the option that would allow it, or NULL. */
void relay_refuse(const RelayContext *relay, const char *target, const char *message, const char *flag);
/* Ends the run, as a limit has been passed. */
void relay_exceed(const RelayContext *relay, const char *message);
/* Counts bytes that leave. Returns false, and ends the run, if they are too many. */
bool relay_spend(RelayContext *relay, uint64_t bytes);
