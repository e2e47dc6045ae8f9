#include "relay/classify.h"

#include "base/fd.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#define V4(a, b, c, d, length)                                      \
    {                                                               \
        {{[10] = 0xFF, 0xFF, a, b, c, d}}, V4_OFFSET * 8 + (length) \
    }
#define V6(length, ...)         \
    {                           \
        {{__VA_ARGS__}}, length \
    }

/* From IANA's registries of special-purpose addresses. The first match counts. */
static const struct {
    AddressRange range;
    const char *kind;
} SPECIAL[] = {
    {V4(0, 0, 0, 0, 8), "a reserved"},
    {V4(10, 0, 0, 0, 8), "a private"},
    {V4(100, 64, 0, 0, 10), "a carrier-grade NAT"},
    {V4(168, 63, 129, 16, 32), "a cloud's internal"},
    {V4(169, 254, 0, 0, 16), "a link-local"},
    {V4(172, 16, 0, 0, 12), "a private"},
    {V4(192, 0, 0, 0, 24), "a reserved"},
    {V4(192, 88, 99, 0, 24), "a reserved"},
    {V4(192, 168, 0, 0, 16), "a private"},
    {V4(198, 18, 0, 0, 15), "a reserved"},
    {V4(224, 0, 0, 0, 4), "a multicast"},
    {V4(240, 0, 0, 0, 4), "a reserved"},
    {V4(0, 0, 0, 0, 0), NULL},
    {V6(7, 0xFC), "a private"},
    {V6(10, 0xFE, 0x80), "a link-local"},
    {V6(10, 0xFE, 0xC0), "a private"},
    {V6(8, 0xFF), "a multicast"},
    {V6(23, 0x20, 0x01), "a reserved"},
    {V6(3, 0x20), NULL},
};

Address address_unwrapped(Address address)
{
    static const struct {
        AddressRange range;
        size_t offset;
    } wrappers[] = {{V6(96, 0x00, 0x64, 0xFF, 0x9B), V4_OFFSET}, {V6(16, 0x20, 0x02), 2}};
    for (size_t index = 0; index < COUNT_OF(wrappers); index++) {
        if (range_holds(wrappers[index].range, address)) {
            Address within = address_v4(0);
            memcpy(within.bytes + V4_OFFSET, address.bytes + wrappers[index].offset, sizeof(uint32_t));
            return within;
        }
    }
    return address;
}

const char *address_kind(Address address)
{
    address = address_unwrapped(address);
    if (address_is_loopback(address))
        return "a loopback";
    for (size_t index = 0; index < COUNT_OF(SPECIAL); index++)
        if (range_holds(SPECIAL[index].range, address))
            return SPECIAL[index].kind;
    return "a reserved";
}

/* The route, unlike the list of interfaces, also knows of whole ranges that are local. */
bool is_own_address(Address address)
{
    address = address_unwrapped(address);
    size_t length = address_is_v4(address) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        unsigned char value[1024];
    } message = {{(unsigned)NLMSG_LENGTH(sizeof message.route + RTA_LENGTH(length)), RTM_GETROUTE, NLM_F_REQUEST},
                 {address_is_v4(address) ? AF_INET : AF_INET6, (unsigned char)(length * 8)},
                 {(unsigned short)RTA_LENGTH(length), RTA_DST}};
    memcpy(message.value, address.bytes + sizeof address.bytes - length, length);
    SCOPED_FD kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0 || send(kernel, &message, message.header.nlmsg_len, 0) < 0 ||
        recv(kernel, &message, sizeof message, MSG_DONTWAIT) < (ssize_t)NLMSG_LENGTH(sizeof message.route))
        return true;
    /* An error says that there is no route, and then dialling fails by itself. */
    return message.header.nlmsg_type == RTM_NEWROUTE && message.route.rtm_type != RTN_UNICAST;
}
