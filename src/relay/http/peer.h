/* One side of a connection whose HTTP the relay reads: a non-blocking socket, with or without TLS. */
#pragma once

#include "relay/flow.h"

#include <openssl/ssl.h>

typedef struct {
    End *end;
    SSL *tls;          /* NULL without */
    bool has_ended;    /* it sends no more */
    bool is_cut_short; /* and has not said so in good order */
    bool is_shut;      /* it gets no more */
} Peer;

typedef enum { HANDSHAKE_WAITS, HANDSHAKE_DONE, HANDSHAKE_FAILED } Handshake;

Handshake peer_shake_hands(Peer *peer);
/* Returns the number of bytes; 0 if there are none now, or if it has ended. */
size_t peer_read(Peer *peer, char *bytes, size_t size);
/* Whether it has ended with nothing left to read. It takes no bytes. Only with TLS. */
bool peer_has_left(Peer *peer);
/* Writes from the queue, and returns how many bytes. What a peer that has gone cannot take is dropped. */
size_t peer_write(Peer *peer, Queue *queue);
/* Tells it that no more comes. Call it until `is_shut`. */
void peer_shut(Peer *peer, bool is_cut_short);
