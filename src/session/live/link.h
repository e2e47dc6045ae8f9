/* A worker's side of its two channels to the server. */
#pragma once

#include "base/loop.h"
#include "session/live/messages.h"

/* Set the channels, and leave the rest zero. */
typedef struct {
    Channel orders;
    Channel news;
    Arena arena;
    Assignment order; /* the latest */
    bool has_call;    /* that is a call which has not been taken */
    bool is_ending;   /* it says why the session stops */
    short is_readable;
} Link;

void link_watch(Link *link, Loop *loop);
/* Waits for the next order. A server that has let go counts as one that stops. */
void link_receive(Link *link);

/* A worker whose server has gone exits in these. */
void link_tell(const Link *link, News news);
Settlement link_settle(const Link *link, Arena *arena, News end);
