#include "jail/network.h"

#include "base/address.h"
#include "base/fd.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static bool bring_up_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    SCOPED_FD handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0;
}

bool bind_relay_socket(int type, unsigned port, int *fd)
{
    Endpoint endpoint = {.port = port};
    bool is_parsed = parse_address(RELAY_ADDRESS, &endpoint.address);
    SocketAddress address = socket_address(endpoint);
    *fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return is_parsed && *fd >= 0 && bind(*fd, &address.any, sizeof address.v4) == 0;
}

bool set_up_network(const JailPlan *plan, int *stub, int *relay, Error *error)
{
    enum { BACKLOG = 16 };
    if (plan->network >= NETWORK_LOOPBACK && !bring_up_loopback())
        return fail_errno(error, "cannot bring up loopback");
    return !plan->has_relay ||
           (bind_relay_socket(SOCK_DGRAM, STUB_PORT, stub) && bind_relay_socket(SOCK_STREAM, RELAY_PORT, relay) &&
            listen(*relay, BACKLOG) == 0) ||
           fail_errno(error, "cannot open the relay's sockets");
}
