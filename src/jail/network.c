/* The jail's network: its own loopback, and the relay's sockets on it. It never has a route. */
#include "base/address.h"
#include "base/fd.h"
#include "jail/inside.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static bool bring_up_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    SCOPED_FD handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0;
}

static bool bind_relay_socket(int type, unsigned port, int *fd)
{
    Endpoint endpoint = {.port = port};
    bool is_parsed = parse_address(RELAY_ADDRESS, &endpoint.address);
    SocketAddress address = socket_address(endpoint);
    *fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return is_parsed && *fd >= 0 && bind(*fd, &address.any, sizeof address.v4) == 0;
}

bool set_up_network(Inside *inside, Error *error)
{
    enum { BACKLOG = 16 };
    int *handles = inside->handles;
    if (inside->plan->network >= NETWORK_LOOPBACK && !bring_up_loopback())
        return fail_errno(error, "cannot bring up loopback");
    return !inside->plan->has_relay ||
           (bind_relay_socket(SOCK_DGRAM, STUB_PORT, &handles[HANDLE_STUB]) &&
            bind_relay_socket(SOCK_STREAM, RELAY_PORT, &handles[HANDLE_RELAY]) &&
            listen(handles[HANDLE_RELAY], BACKLOG) == 0) ||
           fail_errno(error, "cannot open the relay's sockets");
}

/* On the host's loopback others can reach it too, and are turned away. Names are asked for over TCP, through it. */
bool open_host_relay(Inside *inside, Error *error)
{
    int *relay = &inside->handles[HANDLE_RELAY];
    return !inside->plan->has_relay || (bind_relay_socket(SOCK_STREAM, 0, relay) && listen(*relay, SOMAXCONN) == 0) ||
           fail(error,
                "cannot listen on loopback for the jail's connections (%m); bring it up, or use --network loopback");
}
