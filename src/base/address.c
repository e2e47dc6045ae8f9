#include "base/address.h"

#include <arpa/inet.h>
#include <ctype.h>

static const unsigned char MAPPED_PREFIX[V4_OFFSET] = {[10] = 0xFF, [11] = 0xFF};

Address address_v4(uint32_t number)
{
    Address address;
    number = htonl(number);
    memcpy(address.bytes, MAPPED_PREFIX, V4_OFFSET);
    memcpy(address.bytes + V4_OFFSET, &number, sizeof number);
    return address;
}

bool address_is_v4(Address address)
{
    return memcmp(address.bytes, MAPPED_PREFIX, V4_OFFSET) == 0;
}

uint32_t address_v4_number(Address address)
{
    uint32_t number = 0;
    memcpy(&number, address.bytes + V4_OFFSET, sizeof number);
    return ntohl(number);
}

bool address_equal(Address a, Address b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

bool address_is_loopback(Address address)
{
    if (address_is_v4(address))
        return address.bytes[V4_OFFSET] == IN_LOOPBACKNET || address_v4_number(address) == INADDR_ANY;
    return range_holds((AddressRange){.bits = ADDRESS_BITS - 1}, address);
}

bool parse_address(const char *text, Address *address)
{
    *address = address_v4(0);
    return inet_pton(AF_INET, text, address->bytes + V4_OFFSET) == 1 || inet_pton(AF_INET6, text, address->bytes) == 1;
}

static bool parse_decimal(Text text, unsigned most, unsigned *number)
{
    *number = 0;
    for (size_t index = 0; index < text.length; index++) {
        *number = *number * 10 + (unsigned)(text.start[index] - '0');
        if (!isdigit((unsigned char)text.start[index]) || *number > most)
            return false;
    }
    return text.length;
}

bool parse_range(const char *text, AddressRange *range)
{
    SCOPED_ARENA arena = {0};
    const char *slash = strchrnul(text, '/');
    unsigned implied = strchr(text, ':') ? 0 : V4_OFFSET * 8;
    unsigned bits = ADDRESS_BITS - implied;
    if (*slash && !parse_decimal(text_of(slash + 1), ADDRESS_BITS - implied, &bits))
        return false;
    range->bits = implied + bits;
    return parse_address(text_copy(&arena, text_between(text, slash)), &range->first);
}

bool parse_port(Text text, unsigned *port)
{
    return parse_decimal(text, PORT_MAX, port) && *port;
}

bool range_holds(AddressRange range, Address address)
{
    size_t whole = range.bits / 8;
    unsigned rest = range.bits % 8;
    /* ::/0 is all of IPv6, and none of IPv4. */
    if (range.bits < V4_OFFSET * 8 && address_is_v4(address))
        return false;
    return memcmp(range.first.bytes, address.bytes, whole) == 0 &&
           (!rest || (range.first.bytes[whole] ^ address.bytes[whole]) >> (8 - rest) == 0);
}

const char *format_address(Arena *arena, Address address)
{
    char *text = arena_alloc(arena, INET6_ADDRSTRLEN, 1);
    bool is_v4 = address_is_v4(address);
    inet_ntop(is_v4 ? AF_INET : AF_INET6, address.bytes + (is_v4 ? V4_OFFSET : 0), text, INET6_ADDRSTRLEN);
    return text;
}

const char *format_host_port(Arena *arena, const char *host, unsigned port)
{
    return arena_format(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

bool endpoint_of(const SocketAddress *given, Endpoint *endpoint)
{
    *endpoint = (Endpoint){address_v4(ntohl(given->v4.sin_addr.s_addr)), ntohs(given->v4.sin_port)};
    if (given->any.sa_family == AF_INET6)
        memcpy(endpoint->address.bytes, &given->v6.sin6_addr, sizeof endpoint->address.bytes);
    return given->any.sa_family == AF_INET || given->any.sa_family == AF_INET6;
}

SocketAddress socket_address_v6(Endpoint endpoint)
{
    SocketAddress made = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)endpoint.port)}};
    memcpy(&made.v6.sin6_addr, endpoint.address.bytes, sizeof endpoint.address.bytes);
    return made;
}

SocketAddress socket_address(Endpoint endpoint)
{
    if (!address_is_v4(endpoint.address))
        return socket_address_v6(endpoint);
    SocketAddress made = {.v6 = {0}};
    made.v4 =
        (struct sockaddr_in){AF_INET, htons((uint16_t)endpoint.port), {htonl(address_v4_number(endpoint.address))}};
    return made;
}
