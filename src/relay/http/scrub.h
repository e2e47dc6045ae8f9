/* Puts a stand-in wherever a server's answer has a credential's value. No length changes. No I/O. */
#pragma once

#include "base/queue.h"

typedef struct {
    Text from;
    Text to; /* just as long */
} Swap;

/* Zero-initialise it. The earlier swaps come first. */
typedef struct {
    LIST_OF(Swap) list;
    size_t longest;
    bool has_unusual_bytes;
} Swaps;

void swaps_add(Arena *arena, Swaps *swaps, Swap swap);
/* Also adds the forms that a value has within base64, a URL and JSON. */
void swaps_add_value(Arena *arena, Swaps *swaps, const char *value, const char *stand_in);
/* Returns whether it has found any. */
bool swap_in_place(Swap swap, char *bytes, size_t length);

/* For one stream, in which a value may be split anywhere. Zero-initialise it. */
typedef struct {
    Queue bytes;
    size_t given; /* by the last call */
} Scrubber;

/* Gives what may be passed on now, which is valid until the next call. */
Text scrub(Scrubber *scrubber, const Swaps *swaps, Text more, bool is_last);
void scrubber_free(Scrubber *scrubber);
