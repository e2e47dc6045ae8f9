/* The authorities against which the relay verifies a server, in the caller's place. */
#pragma once

#include "base/text.h"

/* Where the systems keep their bundle. */
#define SYSTEM_BUNDLES                                                                                  \
    "/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/certs/ca-bundle.crt " \
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem"

/* As PEM. A file in a `writable` folder, or behind a link in one, is left out with a warning. */
Text callers_authorities(Arena *arena, StringList writable, StringList *warnings);
