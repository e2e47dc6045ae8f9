#include "plan/keystore.h"

#include <limits.h>
#include <sha1.h>
#include <sodium.h>
#include <stdint.h>

#define BYTES(literal) ((Text){literal, sizeof(literal) - 1})

/* A JKS file is this, the number of entries, the entries, and a digest of the password and all before. */
#define JKS_HEAD BYTES("\xFE\xED\xFE\xED\0\0\0\2")
#define USUAL_PASSWORD_AND_SALT BYTES("\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite")
/* In PKCS #12: the identifier x509Certificate, and the tag of what it identifies, whose length has two bytes. */
#define CERTIFICATE_BAG BYTES("\x06\x0A\x2A\x86\x48\x86\xF7\x0D\x01\x09\x16\x01\xA0\x82")

enum { TRUSTED_CERTIFICATE = 2 };

typedef struct {
    Builder entries;
    uint64_t count;
} Keystore;

static void add_number(Builder *out, uint64_t number, unsigned bytes)
{
    while (bytes--)
        builder_add_char(out, (char)(number >> (bytes * CHAR_BIT)));
}

static uint64_t number_at(const char *start, unsigned bytes)
{
    uint64_t number = 0;
    while (bytes--)
        number = number << CHAR_BIT | (unsigned char)*start++;
    return number;
}

static void add_counted(Builder *out, Text text, unsigned length_bytes)
{
    add_number(out, text.length, length_bytes);
    builder_add(out, text);
}

static void add_certificate(Keystore *keystore, Text der)
{
    Builder *out = &keystore->entries;
    add_number(out, TRUSTED_CERTIFICATE, 4);
    add_counted(out, text_of(arena_format(out->arena, "jailexec-%ju", (uintmax_t)keystore->count++)), 2);
    add_number(out, 0, 8); /* the time */
    add_counted(out, text_of("X.509"), 2);
    add_counted(out, der, 4);
}

static void add_pem(Keystore *keystore, const char *pem)
{
    static const char begin[] = "-----BEGIN CERTIFICATE-----";
    while ((pem = strstr(pem, begin))) {
        pem += strlen(begin);
        size_t length = strcspn(pem, "-");
        size_t size = 0;
        unsigned char *der = arena_alloc_unset(keystore->entries.arena, length, 1);
        if (sodium_base642bin(der, length, pem, length, " \r\n", &size, NULL, sodium_base64_VARIANT_ORIGINAL) == 0)
            add_certificate(keystore, (Text){(const char *)der, size});
    }
}

static void add_jks(Keystore *keystore, Text store)
{
    size_t head = JKS_HEAD.length + 4;
    if (store.length < head + SHA1_DIGEST_LENGTH || memcmp(store.start, JKS_HEAD.start, JKS_HEAD.length) != 0)
        return;
    keystore->count = number_at(store.start + JKS_HEAD.length, 4);
    builder_add(&keystore->entries, text_between(store.start + head, text_end(store) - SHA1_DIGEST_LENGTH));
}

/* Since Java 18 the store is PKCS #12 without a password, in which each certificate lies as it is. */
static void add_pkcs12(Keystore *keystore, Text store)
{
    enum { WRAPPING = 6 }; /* the rest of that tag's length, and the head of an octet string */
    const char *at = NULL;
    while ((at = memmem(store.start, store.length, CERTIFICATE_BAG.start, CERTIFICATE_BAG.length))) {
        store = text_between(at + CERTIFICATE_BAG.length, text_end(store));
        size_t length = store.length < WRAPPING ? 0 : number_at(store.start + WRAPPING - 2, 2);
        if (WRAPPING + length > store.length)
            return;
        add_certificate(keystore, (Text){store.start + WRAPPING, length});
    }
}

Text keystore_with(Arena *arena, Text store, const char *added, const char *fallback)
{
    Keystore keystore = {{.arena = arena}};
    add_jks(&keystore, store);
    if (!keystore.count)
        add_pkcs12(&keystore, store);
    if (!keystore.count)
        add_pem(&keystore, fallback);
    add_pem(&keystore, added);

    Builder out = {.arena = arena};
    builder_add(&out, JKS_HEAD);
    add_number(&out, keystore.count, 4);
    builder_add(&out, builder_text(&keystore.entries));
    SHA1_CTX context;
    uint8_t digest[SHA1_DIGEST_LENGTH];
    SHA1Init(&context);
    SHA1Update(&context, (const uint8_t *)USUAL_PASSWORD_AND_SALT.start, USUAL_PASSWORD_AND_SALT.length);
    SHA1Update(&context, (const uint8_t *)out.bytes, out.length);
    SHA1Final(digest, &context);
    builder_add(&out, (Text){(const char *)digest, sizeof digest});
    return builder_text(&out);
}
