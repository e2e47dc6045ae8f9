/*
 * The jail's way out. Its network namespace has no route, so nothing leaves but through here.
 *
 *   payload --- DNS query ---> stub: looks an allowed name up outside, and answers with a stand-in address
 *   payload --- connect() ---> the gate ---> relay_connect: joins the payload's socket to our listener in the jail,
 *                                            dials the real address, and copies the bytes
 */
#pragma once

#include "base/address.h"
#include "model/traffic.h"
#include "policy/policy.h"

#include <poll.h>

typedef struct Relay Relay;

typedef struct {
    Arena *arena; /* that outlasts the relay, for the traffic */
    const Policy *policy;
    int stub; /* both are bound where the jail reaches them; without UDP the first is -1 */
    int listener;
    Traffic *traffic;
    void *context;
    void (*on_refusal)(void *context, const char *target, const char *message);
    void (*on_excess)(void *context, const char *message);
} RelaySetup;

/* It costs nothing until the payload uses the network. */
Relay *relay_open(RelaySetup setup);
void relay_close(Relay *relay);

/* Whether the payload, connecting there, means the outside rather than the jail's own loopback. */
bool relay_takes(Relay *relay, Endpoint destination);
/* Whether the address stands for a name. */
bool relay_knows(const Relay *relay, Address address);
/* Each connects the payload's socket, and returns 0 or the errno for the payload. */
int relay_connect(Relay *relay, int socket, Endpoint destination);
int relay_connect_to_stub(Relay *relay, int socket);

/* These, and relay_close, take NULL for a jail without a way out. */
enum { RELAY_POLLS = 2 };

void relay_poll(const Relay *relay, struct pollfd polls[RELAY_POLLS]);
/* When relay_serve is due even without an event. */
double relay_deadline(const Relay *relay);
/* Returns whether the payload's bytes moved outwards. */
bool relay_serve(Relay *relay, const struct pollfd polls[RELAY_POLLS]);
/* How many connections hold bytes that the payload has sent and we have not. */
unsigned relay_backlog(const Relay *relay);
