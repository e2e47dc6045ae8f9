#include "relay/socks.h"

#include <arpa/inet.h>

enum { VERSION = 5, LOGIN_VERSION = 1, NO_LOGIN = 0, PASSWORD_LOGIN = 2, CONNECT = 1 };
enum { TO_IPV4 = 1, TO_NAME = 3, TO_IPV6 = 4, IPV4_BYTES = 4, IPV6_BYTES = 16 };

static void add_counted(Builder *out, Text field)
{
    builder_add_char(out, (char)field.length);
    builder_add(out, field);
}

static void add_destination(Builder *out, const char *host, unsigned port)
{
    char address[IPV6_BYTES];
    if (inet_pton(AF_INET, host, address) == 1) {
        builder_add_char(out, TO_IPV4);
        builder_add(out, (Text){address, IPV4_BYTES});
    } else if (inet_pton(AF_INET6, host, address) == 1) {
        builder_add_char(out, TO_IPV6);
        builder_add(out, (Text){address, IPV6_BYTES});
    } else {
        builder_add_char(out, TO_NAME);
        add_counted(out, text_of(host));
    }
    builder_add(out, (Text){(char[]){(char)(port >> 8), (char)port}, 2});
}

Text socks_request(Arena *arena, SocksStep step, const Proxy *proxy, const char *host, unsigned port)
{
    Builder out = {.arena = arena};
    builder_add_char(&out, step == SOCKS_LOGIN ? LOGIN_VERSION : VERSION);
    if (step == SOCKS_GREETING) {
        add_counted(&out, (Text){(char[]){NO_LOGIN, PASSWORD_LOGIN}, proxy->user.start ? 2 : 1});
    } else if (step == SOCKS_LOGIN) {
        add_counted(&out, proxy->user);
        add_counted(&out, proxy->password);
    } else {
        builder_add(&out, (Text){(char[]){CONNECT, 0}, 2});
        add_destination(&out, host, port);
    }
    return builder_text(&out);
}

/* The version, the status, a zero, the kind of address, the address and a port. */
static SocksReply read_connect_reply(const unsigned char *reply, size_t length)
{
    static const char *const problems[] = {NULL,
                                           "the proxy failed",
                                           "the proxy's rules forbid it",
                                           "the proxy cannot reach that network",
                                           "the proxy cannot reach that host",
                                           "the host refused the proxy's connection"};
    enum { HEAD = 4, PORT = 2 };
    if (reply[1])
        return (SocksReply){.problem = problems[reply[1] < COUNT_OF(problems) ? reply[1] : 1]};
    if (length <= HEAD)
        return (SocksReply){0};
    size_t address = reply[3] == TO_IPV4 ? IPV4_BYTES : reply[3] == TO_IPV6 ? IPV6_BYTES : 1U + reply[HEAD];
    return (SocksReply){length < HEAD + address + PORT ? 0 : HEAD + address + PORT, SOCKS_OPEN};
}

SocksReply read_socks_reply(SocksStep step, const Proxy *proxy, Text bytes)
{
    const unsigned char *reply = (const unsigned char *)bytes.start;
    if (bytes.length < 2)
        return (SocksReply){0};
    if (step == SOCKS_LOGIN)
        return (SocksReply){2, SOCKS_CONNECT, reply[1] ? "the proxy refused the name or the password" : NULL};
    if (reply[0] != VERSION)
        return (SocksReply){.problem = "the proxy does not speak SOCKS 5"};
    if (step == SOCKS_CONNECT)
        return read_connect_reply(reply, bytes.length);
    if (reply[1] == PASSWORD_LOGIN && proxy->user.start)
        return (SocksReply){2, SOCKS_LOGIN};
    return (SocksReply){2, SOCKS_CONNECT, reply[1] == NO_LOGIN ? NULL : "the proxy wants another kind of login"};
}
