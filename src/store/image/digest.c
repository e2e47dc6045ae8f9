#include "store/image/digest.h"

#include <openssl/evp.h>
#include <sodium.h>

enum { DIGEST_BYTES = 32, DIGEST_DIGITS = 2 * DIGEST_BYTES };

/* With OpenSSL's built-in SHA-256, a call fails only for lack of memory. */
static void require(int result)
{
    if (result != 1)
        memory_or_exit(NULL);
}

Hash *hash_begin(void)
{
    require(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL));
    Hash *hash = memory_or_exit(EVP_MD_CTX_new());
    require(EVP_DigestInit_ex(hash, EVP_sha256(), NULL));
    return hash;
}

void hash_add(Hash *hash, Text bytes)
{
    require(EVP_DigestUpdate(hash, bytes.start, bytes.length));
}

const char *hash_digest(Arena *arena, Hash *hash)
{
    unsigned char sum[DIGEST_BYTES];
    char digits[DIGEST_DIGITS + 1];
    require(EVP_DigestFinal_ex(hash, sum, NULL));
    return arena_format(arena, DIGEST_PREFIX "%s", sodium_bin2hex(digits, sizeof digits, sum, sizeof sum));
}

void hash_free(Hash **hash)
{
    EVP_MD_CTX_free(*hash);
    *hash = NULL;
}

const char *digest_of_text(Arena *arena, Text bytes)
{
    SCOPED_HASH *hash = hash_begin();
    hash_add(hash, bytes);
    return hash_digest(arena, hash);
}

bool is_digest(const char *string)
{
    return starts_with(string, DIGEST_PREFIX) && strspn(digest_digits(string), "0123456789abcdef") == DIGEST_DIGITS &&
           !digest_digits(string)[DIGEST_DIGITS];
}
