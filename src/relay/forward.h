/*
 * The way in: connections to a published port.
 *
 *   client ---> our listener on the host's loopback ---> a socket that init has made in the jail's network ---> server
 */
#pragma once

#include "base/channel.h"
#include "base/loop.h"
#include "policy/host.h"
#include "relay/flow.h"

/* Further clients wait in the listener's queue. */
enum { FORWARDS_MAX = 256 };

typedef struct {
    int listener;
    unsigned port; /* in the jail */
    short has_client;
} Entrance;

typedef struct {
    unsigned port; /* 0 for a free slot */
    bool is_v6;
    bool is_connected;
    End client;
    End server;
    Flow in;
    Flow out;
    short client_is_ready;
    short server_is_ready;
} Forward;

typedef struct {
    Channel init;
    Entrance entrances[PUBLISHED_MAX];
    size_t entrance_count;
    Forward *slots;
    size_t count;
    int empty_pipe[2];
} Forwards;

/* `init` is the channel on which init makes sockets. */
Forwards forwards_new(Arena *arena, int init);
void forwards_publish(Forwards *forwards, int listener, unsigned port);
void forwards_watch(Forwards *forwards, Loop *loop);
/* Returns whether the payload's bytes moved outwards. */
bool forwards_serve(Forwards *forwards);
/* A client that has not been given all that the server sent is reset. */
void forwards_close(Forwards *forwards);
/* How many have not yet delivered all that the server sent. */
unsigned forwards_backlog(const Forwards *forwards);
