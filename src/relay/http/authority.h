/*
 * The certificate authority of one jail. Its key exists only in the relay's memory, and its certificate is valid only
 * for the hosts whose HTTP the relay reads.
 */
#pragma once

#include "relay/http/rules.h"

#include <openssl/ssl.h>

typedef struct {
    EVP_PKEY *key;
    X509 *certificate;
    EVP_PKEY *servers_key; /* of every certificate that it issues */
} Authority;

/* `pem` gets its certificate. */
bool authority_create(Arena *arena, const HttpPolicy *policy, Authority *authority, const char **pem);
/* Makes the connection a server of that name or address. */
bool authority_vouch(const Authority *authority, const char *host, SSL *tls);
