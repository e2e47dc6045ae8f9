#include "relay/proxy.h"

#include "policy/host.h"
#include "relay/socks.h"

#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>

/* The port is curl's default. */
enum { DEFAULT_PORT = 1080, REPLY_BYTES_MAX = 16384 };

static const char *variable(Arena *arena, const char *name)
{
    const char *value = getenv(lower_case(arena, name));
    value = value && *value ? value : getenv(name);
    return text_copy(arena, text_trim(text_of(value ? value : "")));
}

static Text percent_decoded(Arena *arena, Text user)
{
    Builder plain = {.arena = arena};
    for (const char *at = user.start; at < text_end(user); at++) {
        unsigned char byte = 0;
        bool is_escape =
            *at == '%' && at + 2 < text_end(user) && sodium_hex2bin(&byte, 1, at + 1, 2, NULL, NULL, NULL) == 0;
        builder_add_char(&plain, (char)(is_escape ? byte : *at));
        at += is_escape ? 2 : 0;
    }
    return (Text){builder_string(&plain), plain.length};
}

/* No message repeats the value, which may hold a password. */
static Proxy read_proxy(Arena *arena, const char *name)
{
    const char *url = variable(arena, name);
    if (!*url)
        return (Proxy){0};
    const char *scheme_end = strstr(url, "://");
    const char *scheme = scheme_end ? lower_case(arena, text_copy(arena, text_between(url, scheme_end))) : "http";
    const char *authority = scheme_end ? scheme_end + 3 : url;
    const char *at = strrchr(authority, '@');
    const char *host = at ? at + 1 : authority;
    Proxy proxy = {.is_socks = is_word_in(scheme, "socks5 socks5h socks")};
    if (at) {
        const char *colon = memchr(authority, ':', (size_t)(at - authority));
        proxy.user = percent_decoded(arena, text_between(authority, colon ? colon : at));
        proxy.password = percent_decoded(arena, text_between(colon ? colon + 1 : at, at));
    }
    HostRule rule;
    Error ignored;
    if (!(proxy.is_socks ? MAX(proxy.user.length, proxy.password.length) <= SOCKS_FIELD_MAX : equal(scheme, "http")) ||
        !parse_host_rule(arena, text_copy(arena, text_between(host, strchrnul(host, '/'))), &rule, &ignored))
        return (Proxy){"", .problem = arena_format(arena,
                                                   "%s is not of the form http://[USER:PASSWORD@]HOST[:PORT], or the "
                                                   "same with socks5://",
                                                   name)};
    proxy.host = rule.name ? rule.name : format_address(arena, rule.range.first);
    proxy.port = rule.first_port ? rule.first_port : DEFAULT_PORT;
    return proxy;
}

Proxies proxies_from_environment(Arena *arena)
{
    Proxy secure = read_proxy(arena, "HTTPS_PROXY");
    Proxy plain = read_proxy(arena, "HTTP_PROXY");
    Proxy any = read_proxy(arena, "ALL_PROXY");
    return (Proxies){secure.host ? secure : any, plain.host ? plain : any,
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

static const char *authorization_of(Arena *arena, const Proxy *proxy)
{
    if (!proxy->user.start)
        return "";
    Builder login = {.arena = arena};
    builder_add(&login, proxy->user);
    builder_add_char(&login, ':');
    builder_add(&login, proxy->password);
    return arena_format(arena, "Proxy-Authorization: Basic %s\r\n", base64_of(arena, builder_text(&login)));
}

Text tunnel_request(Arena *arena, const Proxy *proxy, const char *host, unsigned port)
{
    const char *target = format_host_port(arena, host, port);
    return text_of(arena_format(arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, target,
                                authorization_of(arena, proxy)));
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
