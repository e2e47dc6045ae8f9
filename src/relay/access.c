#include "relay/access.h"

#include "relay/classify.h"

/* The entries were checked when the policy was loaded. */
Access access_of(Arena *arena, const Policy *policy)
{
    Access access = {.is_public = policy->network == NETWORK_PUBLIC};
    if (policy->network < NETWORK_ALLOWLIST)
        return access;
    HostRule rule;
    AddressRange range;
    Error ignored;
    FOR_EACH (text, policy->allowed_hosts)
        if (parse_host_rule(arena, *text, &rule, &ignored))
            LIST_ADD(arena, &access.hosts, rule);
    FOR_EACH (text, policy->private_ranges)
        if (parse_range(*text, &range))
            LIST_ADD(arena, &access.private_ranges, range);
    return access;
}

static bool is_open_to_all(const Access *access, unsigned port)
{
    return access->is_public && (port == ANY_PORT || rule_has_port(&(HostRule){0}, port));
}

bool access_lists_name(const Access *access, const char *name, unsigned port)
{
    FOR_EACH (rule, access->hosts)
        if (rule_has_name(rule, name) && (port == ANY_PORT || rule_has_port(rule, port)))
            return true;
    return false;
}

bool access_allows_name(const Access *access, const char *name, unsigned port)
{
    return is_open_to_all(access, port) || access_lists_name(access, name, port);
}

bool access_names_exactly(const Access *access, Endpoint endpoint)
{
    FOR_EACH (rule, access->hosts)
        if (rule_has_address(rule, endpoint.address) && rule->range.bits == ADDRESS_BITS &&
            rule_has_port(rule, endpoint.port))
            return true;
    return false;
}

bool access_allows_address(const Access *access, Endpoint endpoint)
{
    FOR_EACH (rule, access->hosts)
        if (rule_has_address(rule, endpoint.address) && rule_has_port(rule, endpoint.port))
            return true;
    return is_open_to_all(access, endpoint.port);
}

const char *access_forbids_dialling(const Access *access, Address address)
{
    FOR_EACH (range, access->private_ranges)
        if (range_holds(*range, address))
            return NULL;
    const char *kind = address_kind(address);
    return kind ? kind : is_own_address(address) ? "this host's own" : NULL;
}
