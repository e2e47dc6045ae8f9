/* What the policy lets the jail reach. */
#pragma once

#include "policy/host.h"
#include "policy/policy.h"

typedef struct {
    bool is_public;
    LIST_OF(HostRule) hosts;
    LIST_OF(HostRule) denied;
    LIST_OF(AddressRange) private_ranges;
} Access;

Access access_of(Arena *arena, NetworkMode network, StringList allowed_hosts, StringList denied_hosts,
                 StringList private_ranges);

enum { ANY_PORT = 0 };

/* With ANY_PORT: whether it is denied on every port. What is denied, no access_allows_ function allows. */
bool access_denies_name(const Access *access, const char *name, unsigned port);
bool access_denies_address(const Access *access, Endpoint endpoint);
/* The message of a violation. It offers no flag, as none would help. */
const char *denial_message(Arena *arena, const char *target);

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
