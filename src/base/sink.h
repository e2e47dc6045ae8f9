/* Output to a descriptor whose reader may stall or leave, without ever holding up the event loop. */
#pragma once

#include "base/queue.h"

typedef struct {
    int fd;    /* -1 discards everything */
    int error; /* errno of the write that failed; from then on everything is discarded */
    Queue pending;
} Sink;

void sink_add(Sink *sink, Text bytes);
/* Writes what the reader takes at once. */
void sink_push(Sink *sink);
/* Writes everything, unless `interrupt` (or -1) becomes readable and the reader then stalls. */
bool sink_flush(Sink *sink, int interrupt);
/* Whether the producer should pause. */
bool sink_is_full(const Sink *sink);
