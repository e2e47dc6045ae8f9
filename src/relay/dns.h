/* As much of RFC 1035 as a stub needs: one question in, at most one address out. No I/O. */
#pragma once

#include "base/address.h"

enum { DNS_TYPE_A = 1, DNS_PACKET_MAX = 512 };
typedef enum { DNS_OK, DNS_MALFORMED, DNS_FAILED, DNS_NO_SUCH_NAME, DNS_NOT_IMPLEMENTED } DnsCode;

typedef struct {
    DnsCode problem;
    const char *name; /* in lower case, with '?' for bytes that no host name has; NULL if there is a problem */
    unsigned type;
    Text echo; /* the header and the question, as they came */
} DnsQuery;

/* False for a packet that deserves no answer at all. */
bool dns_parse(Arena *arena, Text packet, DnsQuery *query);
/* `address` may be NULL. */
Text dns_answer(Arena *arena, Text echo, DnsCode code, const Address *address);
