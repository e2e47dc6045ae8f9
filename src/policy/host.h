/* An entry of the network's allowlist, and a published port. */
#pragma once

#include "base/address.h"
#include "base/error.h"

enum { HOST_NAME_BYTES_MAX = 253, HTTP_PORT = 80, HTTPS_PORT = 443 };

typedef struct {
    const char *name; /* in lower case; ".example.com" for "*.example.com"; NULL for a range */
    AddressRange range;
    unsigned first_port; /* 0 means 80 and 443 */
    unsigned last_port;
} HostRule;

/* Whether it is a DNS name in lower case that no program would read as an address. */
bool is_host_name(const char *name);
/* In lower case, and without a final dot. */
const char *plain_host_name(Arena *arena, Text name);

bool parse_host_rule(Arena *arena, const char *text, HostRule *rule, Error *error);
bool rule_has_name(const HostRule *rule, const char *name);
bool rule_has_address(const HostRule *rule, Address address);
bool rule_has_port(const HostRule *rule, unsigned port);

/* A published port. */
typedef struct {
    unsigned host;
    unsigned jail;
} PortPair;

enum { PUBLISHED_MAX = 32 };

/* In the list of published ports, it lets a session's requests ask for more. */
#define PUBLISH_ANY "any"

/* "PORT" or "HOSTPORT:PORT". */
bool parse_port_pair(const char *text, PortPair *pair, Error *error);
