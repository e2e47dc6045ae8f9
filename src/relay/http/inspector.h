/* What the connections share whose HTTP the relay reads: the rules, the jail's authority, and TLS to both sides. */
#pragma once

#include "relay/http/authority.h"

typedef struct Inspector {
    HttpPolicy policy;
    Authority authority;
    const char *certificate; /* the authority's, as PEM */
    SSL_CTX *to_payload;
    SSL_CTX *to_servers;
    Text unread_authorities; /* the caller's. Reading them takes long, and many runs never connect */
} Inspector;

/* It opens the few files that OpenSSL needs, so it must come before the confinement. NULL after a failure. */
Inspector *inspector_open(Arena *arena, const InspectionSetup *setup, Error *error);

/* What the payload's TLS greeting has shown. */
typedef struct {
    Destination *destination;
    char other_name[HOST_NAME_BYTES_MAX + 1]; /* that it has asked for, or "" */
    bool wants_other_protocol;
} Greeted;

/* Each returns NULL after a failure. `greeted` is filled in by the handshake. */
SSL *inspector_accept(const Inspector *inspector, int socket, Greeted *greeted);
SSL *inspector_connect(Inspector *inspector, int socket, const char *host);
