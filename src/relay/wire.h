/* Reading the fields of a hostile packet. A read past its end gives nothing, and marks the reader as short. */
#pragma once

#include "base/text.h"

typedef struct {
    Text rest;
    bool is_short;
} Wire;

static inline Text wire_bytes(Wire *wire, size_t count)
{
    wire->is_short = wire->is_short || count > wire->rest.length;
    Text taken = {wire->rest.start, wire->is_short ? 0 : count};
    wire->rest = text_after(wire->rest, wire->is_short ? wire->rest.length : count);
    return taken;
}

/* Big-endian. */
static inline size_t wire_number(Wire *wire, size_t width)
{
    Text bytes = wire_bytes(wire, width);
    size_t number = 0;
    for (size_t index = 0; index < bytes.length; index++)
        number = number << 8 | (unsigned char)bytes.start[index];
    return number;
}

/* A length of that width, and as many bytes. */
static inline Text wire_counted(Wire *wire, size_t width)
{
    return wire_bytes(wire, wire_number(wire, width));
}
