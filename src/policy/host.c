#include "policy/host.h"

enum { LABEL_BYTES_MAX = 63 };

bool is_host_name(const char *name)
{
    const char *label = name;
    for (;;) {
        size_t length = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");
        if (!length || length > LABEL_BYTES_MAX || (label[length] && label[length] != '.'))
            return false;
        if (!label[length])
            break;
        label += length + 1;
    }
    /* A name may not end in a number, because inet_aton reads 127.1 and 0x7f000001 as addresses. */
    bool is_number = starts_with(label, "0x") ? !label[2 + strspn(label + 2, "0123456789abcdef")]
                                              : !label[strspn(label, "0123456789")];
    return !is_number && strlen(name) <= HOST_NAME_BYTES_MAX;
}

const char *plain_host_name(Arena *arena, Text name)
{
    name.length -= name.length && name.start[name.length - 1] == '.';
    return lower_case(arena, text_copy(arena, name));
}

static bool parse_ports(const char *text, HostRule *rule)
{
    const char *dash = strchrnul(text, '-');
    if (equal(text, "*"))
        return parse_ports("1-65535", rule);
    return parse_port(text_between(text, dash), &rule->first_port) &&
           parse_port(text_of(*dash ? dash + 1 : text), &rule->last_port) && rule->first_port <= rule->last_port;
}

/* Returns the host, less any brackets. `ports` is NULL if there are none. */
static const char *split_ports(Arena *arena, const char *text, const char **ports)
{
    const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
    const char *colon = strchr(bracket ? bracket : text, ':');
    if (colon && !bracket && strchr(colon + 1, ':'))
        colon = NULL;
    *ports = colon ? colon + 1 : NULL;
    const char *end = colon ? colon : text + strlen(text);
    return bracket ? arena_format(arena, "%.*s%.*s", (int)(bracket - text - 1), text + 1, (int)(end - bracket - 1),
                                  bracket + 1)
                   : text_copy(arena, text_between(text, end));
}

bool parse_host_rule(Arena *arena, const char *text, HostRule *rule, Error *error)
{
    *rule = (HostRule){0};
    if (strstr(text, "://") || strchr(text, '@'))
        return fail(error, "a URL is not a host; write the name alone, or NAME:PORT");
    const char *ports = NULL;
    const char *host = split_ports(arena, text, &ports);
    if (ports && !parse_ports(ports, rule))
        return fail(error, "'%s' is not a port from 1 to 65535, a range such as 8000-8010, or *", ports);
    if (parse_range(host, &rule->range))
        return true;
    if (equal(host, "*"))
        return fail(error, "'*' is not a host; the network mode public allows every public one");
    bool is_wildcard = starts_with(host, "*.");
    rule->name = plain_host_name(arena, text_of(host + is_wildcard));
    for (const char *at = host; *at; at++)
        if (*at & 0x80)
            return fail(error, "'%s' is not ASCII; write the name in its xn-- form", host);
    return is_host_name(rule->name + (is_wildcard && *rule->name)) ||
           fail(error, "'%s' is not a name, *.NAME, an address or a range such as 192.0.2.0/24", host);
}

bool rule_has_name(const HostRule *rule, const char *name)
{
    return rule->name && (*rule->name == '.' ? ends_with(name, rule->name) : equal(name, rule->name));
}

bool rule_has_address(const HostRule *rule, Address address)
{
    return !rule->name && range_holds(rule->range, address);
}

bool rule_has_port(const HostRule *rule, unsigned port)
{
    return rule->first_port ? port >= rule->first_port && port <= rule->last_port
                            : port == HTTP_PORT || port == HTTPS_PORT;
}

bool parse_port_pair(const char *text, PortPair *pair, Error *error)
{
    const char *colon = strchr(text, ':');
    return (parse_port((Text){text, strcspn(text, ":")}, &pair->host) &&
            parse_port(text_of(colon ? colon + 1 : text), &pair->jail) && pair->host && pair->jail) ||
           fail(error,
                "'%s' is not PORT or HOSTPORT:PORT, each from 1 to 65535; the host's address is always 127.0.0.1",
                text);
}
