/* Scrubs what a server sends over a WebSocket (RFC 6455), in which a value may be split between frames. No I/O. */
#pragma once

#include "relay/http/scrub.h"

#include <stdint.h>

/* Zero-initialise it. */
typedef struct {
    unsigned char head[10];
    size_t head_length;
    bool is_in_payload;
    uint64_t left;        /* of the frame's payload */
    unsigned next_opcode; /* for the next fragment that we make */
    Scrubber message;
    Scrubber control;
} Frames;

/* Returns false for a frame that is masked, or that uses an extension. */
bool frames_pass(Frames *frames, const Swaps *swaps, Text bytes, Queue *out);
void frames_free(Frames *frames);
