/* Messages over a Unix stream socket, each after its length. */
#pragma once

#include "base/codec.h"

#include <math.h>

typedef struct {
    int socket;
    size_t limit;    /* the largest message that it takes, in bytes */
    double patience; /* the seconds that one message may take, from the call on */
} Channel;

/* For a peer that is trusted to be brief and to answer. */
#define TRUSTING_CHANNEL(socket) ((Channel){(socket), SIZE_MAX / 4, INFINITY})

/* Makes a socket for a channel, and gives its two ends. */
bool channel_pair(int *ours, int *theirs);

/* errno is EPIPE if the peer has gone, and ETIMEDOUT if the patience ran out. */
bool channel_send(const Channel *channel, Coder *coder, const void *value);

/*
 * Fills in `value`, whose lists must be empty, with strings that lie in the arena. errno is as above, or EBADMSG for
 * a message that is too large or malformed. After a failure `value` must not be used, and no descriptor stays open.
 */
bool channel_receive(const Channel *channel, Arena *arena, Coder *coder, void *value);

/* Whether a message, or the peer's end, is there to be received. It waits until `deadline` at most. */
bool channel_has_message(const Channel *channel, double deadline);
