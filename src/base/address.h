/* IP addresses and ranges. An IPv4 address is kept in its mapped form, so that each address has one spelling. */
#pragma once

#include "base/text.h"

#include <netinet/in.h>

typedef struct {
    unsigned char bytes[16];
} Address;

typedef struct {
    Address first;
    unsigned bits; /* of the 128 */
} AddressRange;

typedef struct {
    Address address;
    unsigned port;
} Endpoint;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

enum { ADDRESS_BITS = 128, V4_OFFSET = 12, PORT_MAX = 65535 };

Address address_v4(uint32_t number);
bool address_is_v4(Address address);
uint32_t address_v4_number(Address address);
bool address_equal(Address a, Address b);
/* The unspecified address counts too, as connecting to it leads there. */
bool address_is_loopback(Address address);

bool parse_address(const char *text, Address *address);
/* "10.0.0.0/8", or one address. */
bool parse_range(const char *text, AddressRange *range);
bool parse_port(Text text, unsigned *port);
bool range_holds(AddressRange range, Address address);

const char *format_address(Arena *arena, Address address);
/* "host:port", with an IPv6 address in brackets. */
const char *format_host_port(Arena *arena, const char *host, unsigned port);

/* False for another family. */
bool endpoint_of(const SocketAddress *given, Endpoint *endpoint);
/* In the address's own family. */
SocketAddress socket_address(Endpoint endpoint);
SocketAddress socket_address_v6(Endpoint endpoint);
