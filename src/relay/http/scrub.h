/* Puts a stand-in wherever a server's answer has a credential's value. No length changes. No I/O. */
#pragma once

#include "base/queue.h"

#include <limits.h>

typedef struct {
    Text from;
    Text to; /* just as long */
} Swap;

/* Zero-initialise it. Letter case does not count when these are looked for. */
typedef struct {
    LIST_OF(Swap) list; /* shortest first, so that a longer one overwrites those within it; `from` is in lower case */
    bool has_byte[UCHAR_MAX + 1];
} Swaps;

/* Adds the value and its longer parts, each also in the forms that it has within base64, a URL and JSON. */
void swaps_add_value(Arena *arena, Swaps *swaps, const char *value, const char *stand_in);
/* A copy with one more. */
Swaps swaps_with(Arena *arena, const Swaps *swaps, Swap swap);
/* Returns whether it has found any. */
bool swap_in_place(Swap swap, char *bytes, size_t length);

/* For one stream, in which a value may be split anywhere. Zero-initialise it. */
typedef struct {
    Queue bytes;
    Queue searched; /* the same in lower case, and never swapped, so that one swap cannot hide another */
    size_t given;   /* by the last call */
} Scrubber;

/* Gives what may be passed on now, which is valid until the next call. */
Text scrub(Scrubber *scrubber, const Swaps *swaps, Text more, bool is_last);
void scrubber_free(Scrubber *scrubber);
