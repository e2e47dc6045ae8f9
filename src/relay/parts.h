/* What the parts of the relay share. */
#pragma once

#include "base/map.h"
#include "relay/access.h"
#include "relay/flow.h"
#include "relay/proxy.h"
#include "relay/relay.h"

enum { ADDRESSES_MAX = 8, LINKS_MAX = 2048 };

typedef struct {
    Address items[ADDRESSES_MAX];
    unsigned count;
} Addresses;

typedef struct {
    Relay *relay;
    const char *text;
    Address stand_in;
    Addresses addresses;
    bool is_pending;
    bool was_looked_up;
    bool is_unknown; /* as against a lookup that failed */
    double fresh_until;
} Name;

typedef struct Question Question;
typedef struct Stream Stream;

typedef enum { LINK_WAITING, LINK_DIALLING, LINK_TUNNELLING, LINK_OPEN } LinkState;

/* One connection. It waits only for its proxy's address. */
typedef struct {
    unsigned slot;
    LinkState state;
    double deadline; /* until it is open */
    char host[HOST_NAME_BYTES_MAX + 1];
    unsigned port;
    const Proxy *proxy;
    Addresses untried;
    Address dialled;
    bool awaits_hello;
    bool is_flushing;
    End inner;
    End outer;
    Flow up;
    Flow down;
    Connection *entry; /* may be NULL */
} Link;

struct Relay {
    const RelaySetup *setup;
    RelayHooks hooks;
    Arena *arena;
    Traffic *traffic;
    int events;
    short has_events;
    short has_questions;
    Text hosts;
    Access access;
    Proxies proxies;

    struct ares_channeldata *resolver;
    Map names;
    LIST_OF(Name *) numbered; /* by their stand-in addresses */
    unsigned lookups;
    bool has_new_answers;
    LIST_OF(Question) questions;
    LIST_OF(Stream) streams;
    uint64_t streams_made;

    Link **links;
    unsigned slots_used;
    double next_deadline;
    int empty_pipe[2];
    uint64_t connections;
    uint64_t sent;
};

/* An event's data is a link's slot, the first of these plus a stream's, or the second plus a resolver's descriptor. */
enum { STREAM_EVENT = LINKS_MAX, RESOLVER_EVENT = 2 * LINKS_MAX };

/* relay.c */
void relay_refuse(Relay *relay, const char *target, const char *message, const char *flag);
/* Counts bytes that leave. Returns false, and ends the run, if they are too many. */
bool relay_spend(Relay *relay, uint64_t bytes);

/* lookup.c. The name is looked up unless its addresses are fresh; NULL if the run has had too many names. */
Name *lookup_name(Relay *relay, const char *text);
const Name *name_of_stand_in(const Relay *relay, Address address);
void lookup_open(Relay *relay);
void lookup_serve(Relay *relay, int fd);
double lookup_deadline(const Relay *relay);
void lookup_close(Relay *relay);

/* stub.c */
void stub_serve(Relay *relay);
void stub_serve_stream(Relay *relay, size_t slot);
void stub_close(Relay *relay);
/* Answers the questions whose lookups have ended. */
void stub_answer_waiting(Relay *relay);
/* Whether a name that has no address here may be left to a proxy. */
bool is_left_to_proxy(const Relay *relay, const char *name, unsigned port);

/* link.c. link_open returns NULL and sets errno if the connection has failed already. */
Link *link_open(Relay *relay, const char *host, unsigned port, Addresses addresses, const Proxy *proxy);
bool link_attach(Relay *relay, Link *link, int inner);
void link_serve(Relay *relay, Link *link);
bool link_has_backlog(const Link *link);
void link_close(Relay *relay, Link *link, const char *error);

/* join.c. Returns our end of the payload's socket, or -1. */
int join_payload(int listener, int socket);
