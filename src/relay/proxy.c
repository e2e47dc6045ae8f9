#include "relay/proxy.h"

#include "policy/host.h"

#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

/* The port is curl's default. */
enum { DEFAULT_PORT = 1080, REPLY_BYTES_MAX = 16384 };

static const char *variable(Arena *arena, const char *name)
{
    const char *value = getenv(lower_case(arena, name));
    value = value && *value ? value : getenv(name);
    return text_copy(arena, text_trim(text_of(value ? value : "")));
}

static const char *authorization_of(Arena *arena, Text user)
{
    Builder plain = {.arena = arena};
    for (const char *at = user.start; at < text_end(user); at++) {
        unsigned char byte = 0;
        bool is_escape =
            *at == '%' && at + 2 < text_end(user) && sodium_hex2bin(&byte, 1, at + 1, 2, NULL, NULL, NULL) == 0;
        builder_add_char(&plain, (char)(is_escape ? byte : *at));
        at += is_escape ? 2 : 0;
    }
    builder_add_string(&plain, memchr(user.start, ':', user.length) ? "" : ":");
    return arena_format(arena, "Proxy-Authorization: Basic %s\r\n", base64_of(arena, builder_text(&plain)));
}

/* No message repeats the value, which may hold a password. */
static Proxy read_proxy(Arena *arena, const char *name)
{
    const char *url = variable(arena, name);
    if (!*url)
        return (Proxy){0};
    const char *scheme_end = strstr(url, "://");
    const char *authority = scheme_end ? scheme_end + 3 : url;
    const char *at = strrchr(authority, '@');
    const char *host = at ? at + 1 : authority;
    HostRule rule;
    Error ignored;
    if ((scheme_end && strncasecmp(url, "http://", strlen("http://")) != 0) ||
        !parse_host_rule(arena, text_copy(arena, text_between(host, strchrnul(host, '/'))), &rule, &ignored))
        return (Proxy){"", .problem =
                               arena_format(arena, "%s is not of the form http://[USER:PASSWORD@]HOST[:PORT]", name)};
    return (Proxy){rule.name ? rule.name : format_address(arena, rule.range.first),
                   rule.first_port ? rule.first_port : DEFAULT_PORT,
                   at ? authorization_of(arena, text_between(authority, at)) : ""};
}

Proxies proxies_from_environment(Arena *arena)
{
    return (Proxies){read_proxy(arena, "HTTPS_PROXY"), read_proxy(arena, "HTTP_PROXY"),
                     list_split(arena, variable(arena, "NO_PROXY"), ", \t")};
}

/* A name stands for those below it too, however it starts. */
static bool is_excepted(const char *entry, const char *host, unsigned port)
{
    SCOPED_ARENA arena = {0};
    HostRule rule;
    Address address;
    Error ignored;
    if (equal(entry, "*"))
        return true;
    if (!parse_host_rule(&arena, entry + strspn(entry, "*."), &rule, &ignored) ||
        (rule.first_port && !rule_has_port(&rule, port)))
        return false;
    if (parse_address(host, &address))
        return rule_has_address(&rule, address);
    return rule.name && (equal(host, rule.name) || ends_with(host, arena_format(&arena, ".%s", rule.name)));
}

const Proxy *proxy_for(const Proxies *proxies, const char *host, unsigned port)
{
    const Proxy *proxy = proxies->plain.host && (port == HTTP_PORT || !port) ? &proxies->plain : &proxies->secure;
    if (!proxy->host)
        return NULL;
    FOR_EACH (entry, proxies->exceptions)
        if (is_excepted(*entry, host, port))
            return NULL;
    return proxy;
}

bool holds_proxy_credentials(const char *name, const char *value)
{
    return value && strcasestr(name, "proxy") && strchr(value, '@');
}

Text tunnel_request(Arena *arena, const Proxy *proxy, const char *host, unsigned port)
{
    const char *target = format_host_port(arena, host, port);
    return text_of(
        arena_format(arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, target, proxy->authorization));
}

int read_tunnel_reply(Text bytes, size_t *length)
{
    static const char form[] = "HTTP/1.1 200";
    const char *end = memmem(bytes.start, bytes.length, "\r\n\r\n", 4);
    if (!end)
        return bytes.length < REPLY_BYTES_MAX ? TUNNEL_INCOMPLETE : TUNNEL_MALFORMED;
    *length = (size_t)(end + 4 - bytes.start);
    unsigned status = 0;
    bool is_http = *length > strlen(form) && text_starts_with(bytes, "HTTP/1.") &&
                   parse_port((Text){bytes.start + strlen("HTTP/1.1 "), 3}, &status);
    return is_http ? (int)status : TUNNEL_MALFORMED;
}
