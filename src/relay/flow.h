/* The bytes that go one way between two non-blocking sockets. What the receiver will not take stays with the sender. */
#pragma once

#include "base/queue.h"

#include <stdint.h>

typedef struct {
    int fd;
    bool is_broken;
    bool was_reset; /* so its last bytes may be missing, and the other end must not see a clean end */
} End;

typedef struct {
    Queue held;  /* goes first */
    int pipe[2]; /* only while it holds bytes */
    size_t piped;
    bool has_ended; /* its source has */
    bool is_done;
    uint64_t taken;
    uint64_t delivered;
} Flow;

#define FLOW_NEW ((Flow){.pipe = {-1, -1}})

/* Reads up to `most` bytes into `held`. Returns whether any came. */
bool flow_hold(Flow *flow, End *from, size_t most);
/*
 * Moves bytes until a socket would block, and passes the end on. `empty_pipe` is an empty pipe, or -1 twice, that flows
 * share. Returns true if it stopped only because it had taken `most`.
 */
bool flow_pump(Flow *flow, End *from, End *to, size_t most, int empty_pipe[2]);
void flow_close(Flow *flow);

/* With `resets`, the peer sees a reset and not a clean end. */
void end_close(End *end, bool resets);
