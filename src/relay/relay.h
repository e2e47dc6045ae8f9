/*
 * The jail's way out. Its network namespace has no route, so nothing leaves but through here.
 *
 *   payload --- DNS query ---> stub: looks an allowed name up outside, and answers with a stand-in address
 *   payload --- connect() ---> the gate ---> relay_connect: joins the payload's socket to our listener in the jail,
 *                                            dials the real address, and copies the bytes
 */
#pragma once

#include "base/address.h"
#include "base/channel.h"
#include "base/loop.h"
#include "model/protocol.h"
#include "relay/account.h"

#include <poll.h>

typedef struct Relay Relay;
struct Inspector;

/*
 * It reads the host's settings for names, which are the last files that it opens. NULL after a failure. `account` is
 * charged for the questions to the name server that no other has announced. `inspector` may be NULL.
 */
Relay *relay_open(Arena *arena, const RelaySetup *setup, RelayAccount *account, struct Inspector *inspector);
void relay_close(Relay *relay);

/* From now on, clients of the listener reach that port in the jail. */
void relay_publish(Relay *relay, int listener, unsigned port);
/* Does what the gate asks for that command. Returns false if the gate has gone, which the front learns by itself. */
bool answer_gate(Relay *relay, RelayAccount *account, const Channel *gate);

/* Brings the account's traffic up to date. The second then begins it anew, with the connections that are open. */
void relay_settle(Relay *relay, RelayAccount *account);
void relay_renew(Relay *relay, RelayAccount *account);
/* For a command that has gone. Returns whether the account may be freed: its connections may still be delivering. */
bool relay_release(Relay *relay, const RelayAccount *account);

void relay_watch(Relay *relay, Loop *loop);
/* Returns whether the payload's bytes moved outwards. */
bool relay_serve(Relay *relay);
/* How many connections hold bytes that the payload has sent and we have not. */
unsigned relay_backlog(const Relay *relay);
