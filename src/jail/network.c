#include "jail/network.h"

#include "base/address.h"
#include "base/fd.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static bool bring_up_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    SCOPED_FD handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0;
}

/* The kernel answers a netlink request before send returns, so the receive need not wait. */
static bool add_address(int netlink, int family, const char *text)
{
    enum { LOOPBACK_INDEX = 1 };
    size_t length = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg address;
        struct rtattr local;
        char bytes[sizeof(struct in6_addr)];
    } request = {{(uint32_t)(NLMSG_LENGTH(sizeof request.address) + RTA_LENGTH(length)), RTM_NEWADDR,
                  NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
                 {(uint8_t)family, (uint8_t)(length * CHAR_BIT), IFA_F_NODAD, RT_SCOPE_HOST, LOOPBACK_INDEX},
                 {(uint16_t)RTA_LENGTH(length), IFA_LOCAL}};
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } answer;
    if (inet_pton(family, text, request.bytes) != 1 || send(netlink, &request, request.header.nlmsg_len, 0) < 0 ||
        recv(netlink, &answer, sizeof answer, MSG_DONTWAIT) < 0)
        return false;
    errno = -answer.result.error;
    return !errno;
}

/*
 * With AI_ADDRCONFIG, glibc asks netlink for our addresses, and resolves no name in a family whose only address is
 * 127.0.0.1 or ::1. So each family gets a second address. Adding it may fail for IPv6, which a kernel can lack or have
 * switched off.
 */
static bool add_second_addresses(void)
{
    SCOPED_FD netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    return netlink >= 0 && add_address(netlink, AF_INET, RELAY_ADDRESS) &&
           (add_address(netlink, AF_INET6, "fe80::1") || errno == EOPNOTSUPP || errno == EACCES);
}

/*
 * A failure is ignored, because a container may keep /proc/sys read-only. ping then tries a raw socket, and the result
 * reports that refusal.
 */
static void allow_ping(int settings)
{
    char range[32];
    (void)snprintf(range, sizeof range, "%u %u", getegid(), getegid());
    (void)write_file(settings, "net/ipv4/ping_group_range", range);
}

bool bind_relay_socket(int type, unsigned port, int *fd)
{
    Endpoint endpoint = {.port = port};
    bool is_parsed = parse_address(RELAY_ADDRESS, &endpoint.address);
    SocketAddress address = socket_address(endpoint);
    *fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return is_parsed && *fd >= 0 && bind(*fd, &address.any, sizeof address.v4) == 0;
}

bool set_up_network(const JailPlan *plan, int settings, int *stub, int *relay, Error *error)
{
    enum { BACKLOG = 16 };
    if (plan->network >= NETWORK_LOOPBACK && !bring_up_loopback())
        return fail_errno(error, "cannot bring up loopback");
    if (plan->network >= NETWORK_LOOPBACK && plan->has_extra_calls) {
        if (!add_second_addresses())
            return fail_errno(error, "cannot give loopback its addresses");
        allow_ping(settings);
    }
    return !plan->has_relay ||
           (bind_relay_socket(SOCK_DGRAM, STUB_PORT, stub) && bind_relay_socket(SOCK_STREAM, RELAY_PORT, relay) &&
            listen(*relay, BACKLOG) == 0) ||
           fail_errno(error, "cannot open the relay's sockets");
}
