/* A record's place in a hash chain: the key "ledger" that ends its line. */
#pragma once

#include "base/text.h"

#include <stdint.h>

#define NO_HASH "0000000000000000000000000000000000000000000000000000000000000000"

/* Where the two hashes stand, counted back from the end of a sealed line. */
#define SEAL_HASH_SQL "substr(line, -67, 64)"
#define SEAL_PREVIOUS_SQL "substr(line, -141, 64)"

typedef struct {
    const char *chain;
    int64_t seq; /* from 1 */
    int64_t run; /* the seq of its request's first record */
    const char *previous;
    const char *hash;
} Seal;

/* In hexadecimal. */
const char *sha256_of(Arena *arena, Text bytes);

/* Returns the sealed line, without a newline, and fills in the hash. */
Text seal_line(Arena *arena, Text line, Seal *seal);
/* Whether sealing would have given this very line. */
bool seal_holds(Arena *arena, Text line, const Seal *seal);
bool is_chain_name(const char *name);
