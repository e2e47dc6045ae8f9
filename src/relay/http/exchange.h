/*
 * The HTTP of one connection: plain bytes come in from each side, and those for the other side come out. One request
 * is served at a time. No I/O.
 */
#pragma once

#include "relay/context.h"
#include "relay/http/rules.h"
#include "relay/http/websocket.h"

/* It must not move. */
typedef struct {
    RelayContext *relay;
    Destination destination;
    const char *obstacle; /* why the server must get nothing, or NULL. The request is answered with it */
    Queue to_server;
    Queue to_client;
    bool is_over;        /* nothing more comes out; the client is still to get what has */
    const char *failure; /* NULL, or why that is not a proper end */
    /* The rest is this module's own. */
    Queue unread; /* of the client's */
    Message request;
    Message response;
    Ruling ruling;
    BodyStart body_start;
    bool awaits_response;
    bool is_answering; /* the client has had the head of the final response */
    bool is_listed;
    bool has_sent_credential;
    bool is_websocket;
    Swaps swaps;
    Scrubber scrubber;
    Frames frames;
} Exchange;

void exchange_open(Exchange *exchange, RelayContext *relay, Destination destination);
/* A request that was sent ahead waits for the answer to the one before, and no more is taken meanwhile. */
bool exchange_wants_client(const Exchange *exchange);
/* Whether the client may still be owed anything. */
bool exchange_is_busy(const Exchange *exchange);
/* Whether it holds bytes of the client's that the server is still to get. */
bool exchange_has_backlog(const Exchange *exchange);
/* With no bytes, that side has ended. */
void exchange_take_client(Exchange *exchange, Text bytes);
void exchange_take_server(Exchange *exchange, Text bytes);
/* The server has reset the connection, so an answer that only its end would end is not whole. */
void exchange_lose_server(Exchange *exchange);
/* Lists a request that has had no answer yet. */
void exchange_settle(Exchange *exchange);
void exchange_close(Exchange *exchange);
