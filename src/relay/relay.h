/*
 * The jail's way out. Its network namespace has no route, so nothing leaves but through here.
 *
 *   payload --- DNS query ---> stub: looks an allowed name up outside, and answers with a stand-in address
 *   payload --- connect() ---> the gate ---> relay_connect: joins the payload's socket to our listener in the jail,
 *                                            dials the real address, and copies the bytes
 */
#pragma once

#include "base/address.h"
#include "base/loop.h"
#include "model/protocol.h"

#include <poll.h>

typedef struct Relay Relay;

typedef struct {
    void *context;
    void (*on_refusal)(void *context, const char *target, const char *message);
    void (*on_excess)(void *context, const char *message);
} RelayHooks;

/* It reads the host's settings for names, which are the last files that it opens. NULL after a failure. */
Relay *relay_open(Arena *arena, const RelaySetup *setup, Traffic *traffic, RelayHooks hooks);
void relay_close(Relay *relay);

/* From now on, clients of the listener reach that port in the jail. */
void relay_publish(Relay *relay, int listener, unsigned port);
/* Whether the address stands for a name. */
bool relay_knows(const Relay *relay, Address address);
/* Each connects the payload's socket, and returns 0 or the errno for the payload. */
int relay_connect(Relay *relay, int socket, Endpoint destination);
int relay_connect_to_stub(Relay *relay, int socket);

void relay_watch(Relay *relay, Loop *loop);
/* Returns whether the payload's bytes moved outwards. */
bool relay_serve(Relay *relay);
/* How many connections hold bytes that the payload has sent and we have not. */
unsigned relay_backlog(const Relay *relay);
