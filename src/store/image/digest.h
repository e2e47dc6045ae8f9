/* SHA-256, as images write it: "sha256:" and 64 digits. Only a role that was started with `unpacks` may compute one. */
#pragma once

#include "base/text.h"

#define DIGEST_PREFIX "sha256:"

typedef struct evp_md_ctx_st Hash;

Hash *hash_begin(void);
void hash_add(Hash *hash, Text bytes);
const char *hash_digest(Arena *arena, Hash *hash);
void hash_free(Hash **hash);
#define SCOPED_HASH __attribute__((cleanup(hash_free))) Hash

const char *digest_of_text(Arena *arena, Text bytes);
bool is_digest(const char *string);

static inline const char *digest_digits(const char *digest)
{
    return digest + strlen(DIGEST_PREFIX);
}
