/* What the policy lets the jail reach. */
#pragma once

#include "policy/host.h"
#include "policy/policy.h"

typedef struct {
    bool is_public;
    LIST_OF(HostRule) hosts;
    LIST_OF(AddressRange) private_ranges;
} Access;

Access access_of(Arena *arena, NetworkMode network, StringList allowed_hosts, StringList private_ranges);

enum { ANY_PORT = 0 };

bool access_lists_name(const Access *access, const char *name, unsigned port);
bool access_allows_name(const Access *access, const char *name, unsigned port);
/* Whether an entry is this very address. Such an entry needs no --allow-private. */
bool access_names_exactly(const Access *access, Endpoint endpoint);
bool access_allows_address(const Access *access, Endpoint endpoint);
/* Whether the address stands for an entry "localhost". The jail's hosts file resolves that name before we see it. */
bool access_means_localhost(const Access *access, Endpoint endpoint);
/* Whether the payload, connecting there, means the outside rather than the jail's own loopback. */
bool access_leads_outside(const Access *access, Endpoint endpoint);
/* What kind of address it is, if that forbids dialling it; else NULL. */
const char *access_forbids_dialling(const Access *access, Address address);
