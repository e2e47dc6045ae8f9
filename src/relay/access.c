#include "relay/access.h"

#include "relay/classify.h"

/* The entries were checked when the policy was loaded. */
Access access_of(Arena *arena, NetworkMode network, StringList allowed_hosts, StringList denied_hosts,
                 StringList private_ranges)
{
    Access access = {.is_public = network == NETWORK_PUBLIC};
    HostRule rule;
    AddressRange range;
    Error ignored;
    FOR_EACH (text, denied_hosts)
        if (parse_host_rule(arena, *text, &rule, &ignored))
            LIST_ADD(arena, &access.denied, rule);
    if (network < NETWORK_ALLOWLIST)
        return access;
    FOR_EACH (text, allowed_hosts)
        if (parse_host_rule(arena, *text, &rule, &ignored))
            LIST_ADD(arena, &access.hosts, rule);
    FOR_EACH (text, private_ranges)
        if (parse_range(*text, &range))
            LIST_ADD(arena, &access.private_ranges, range);
    return access;
}

/* Unlike an allowed host, a denied host with no port is denied on all ports. */
static bool denies_port(const HostRule *rule, unsigned port)
{
    return !rule->first_port || (rule->first_port == 1 && rule->last_port == PORT_MAX) || rule_has_port(rule, port);
}

bool access_denies_name(const Access *access, const char *name, unsigned port)
{
    FOR_EACH (rule, access->denied)
        if (rule_has_name(rule, name) && denies_port(rule, port))
            return true;
    return false;
}

bool access_denies_address(const Access *access, Endpoint endpoint)
{
    FOR_EACH (rule, access->denied)
        if ((rule_has_address(rule, endpoint.address) || rule_has_address(rule, address_unwrapped(endpoint.address))) &&
            denies_port(rule, endpoint.port))
            return true;
    /* The jail's hosts file resolves "localhost", so a denial of that name must be applied to the address. */
    return address_is_loopback(endpoint.address) && access_denies_name(access, "localhost", endpoint.port);
}

const char *denial_message(Arena *arena, const char *target)
{
    return arena_format(arena, "%s is denied by the policy", target);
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
    return !access_denies_name(access, name, port) &&
           (is_open_to_all(access, port) || access_lists_name(access, name, port));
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
    if (access_denies_address(access, endpoint))
        return false;
    FOR_EACH (rule, access->hosts)
        if (rule_has_address(rule, endpoint.address) && rule_has_port(rule, endpoint.port))
            return true;
    return is_open_to_all(access, endpoint.port);
}

bool access_means_localhost(const Access *access, Endpoint endpoint)
{
    return address_equal(endpoint.address, address_v4(INADDR_LOOPBACK)) &&
           access_lists_name(access, "localhost", endpoint.port) && !access_names_exactly(access, endpoint);
}

bool access_leads_outside(const Access *access, Endpoint endpoint)
{
    return !address_is_loopback(endpoint.address) || access_names_exactly(access, endpoint) ||
           access_means_localhost(access, endpoint);
}

const char *access_forbids_dialling(const Access *access, Address address)
{
    FOR_EACH (range, access->private_ranges)
        if (range_holds(*range, address))
            return NULL;
    const char *kind = address_kind(address);
    return kind ? kind : is_own_address(address) ? "this host's own" : NULL;
}
