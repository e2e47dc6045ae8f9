#include "audit/record/seal.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>

#define HASH_KEY ",\"hash\":\""
#define SEAL_END "\"}}"

enum { HASH_DIGITS = 2 * crypto_hash_sha256_BYTES, CHAIN_NAME_MAX = 100 };

const char *sha256_of(Arena *arena, Text bytes)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    if (crypto_hash_sha256(digest, (const unsigned char *)bytes.start, bytes.length) != 0)
        abort();
    return sodium_bin2hex(arena_alloc(arena, HASH_DIGITS + 1, 1), HASH_DIGITS + 1, digest, sizeof digest);
}

static const char *opening_of(Arena *arena, const Seal *seal)
{
    return arena_format(arena, ",\"ledger\":{\"chain\":\"%s\",\"seq\":%" PRId64 ",\"run\":%" PRId64 ",\"prev\":\"%s\"",
                        seal->chain, seal->seq, seal->run, seal->previous);
}

Text seal_line(Arena *arena, Text line, Seal *seal)
{
    Builder sealed = {.arena = arena};
    builder_add(&sealed, (Text){line.start, line.length - strlen("}\n")});
    builder_add_string(&sealed, opening_of(arena, seal));
    seal->hash = sha256_of(arena, builder_text(&sealed));
    builder_format(&sealed, HASH_KEY "%s" SEAL_END, seal->hash);
    return builder_text(&sealed);
}

bool seal_holds(Arena *arena, Text line, const Seal *seal)
{
    const char *ending = arena_format(arena, "%s" HASH_KEY "%s" SEAL_END, opening_of(arena, seal), seal->hash);
    size_t unhashed = strlen(HASH_KEY SEAL_END) + HASH_DIGITS;
    return strlen(seal->previous) == HASH_DIGITS && strlen(seal->hash) == HASH_DIGITS && line.length > strlen(ending) &&
           text_is(text_after(line, line.length - strlen(ending)), ending) &&
           equal(sha256_of(arena, (Text){line.start, line.length - unhashed}), seal->hash);
}

bool is_chain_name(const char *name)
{
    return *name && strlen(name) <= CHAIN_NAME_MAX && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")];
}
