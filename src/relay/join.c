#include "relay/join.h"

#include "base/address.h"
#include "base/fd.h"
#include "base/units.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#define JOINING_SECONDS 0.1

static bool own_endpoint(int socket, Endpoint *endpoint, bool *is_v6)
{
    SocketAddress own = {.v6 = {0}};
    socklen_t size = sizeof own;
    bool is_known = getsockname(socket, &own.any, &size) == 0 && endpoint_of(&own, endpoint);
    *is_v6 = own.any.sa_family == AF_INET6;
    return is_known;
}

static bool start_connecting(int listener, int socket, Endpoint *source)
{
    Endpoint ours;
    bool is_v6 = false;
    if (!own_endpoint(listener, &ours, &is_v6) || !own_endpoint(socket, source, &is_v6))
        return false;
    /* This fails only for a socket that is bound already, and then connect says whether it mattered. */
    if (is_v6)
        (void)setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    SocketAddress target = is_v6 ? socket_address_v6(ours) : socket_address(ours);
    /* Its owner can make connect wait, by having the answer dropped. */
    errno = connect_briefly(socket, &target.any, sizeof target);
    return (!errno || errno == EINPROGRESS || errno == EINTR) && own_endpoint(socket, source, &is_v6);
}

/* Whatever else has found its way to the listener is turned away. */
static int accept_from(int listener, Endpoint source)
{
    for (double deadline = monotonic_now() + JOINING_SECONDS; monotonic_now() < deadline;) {
        SocketAddress given = {.v6 = {0}};
        socklen_t size = sizeof given;
        Endpoint peer;
        SCOPED_FD accepted = accept4(listener, &given.any, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (accepted >= 0 && endpoint_of(&given, &peer) && peer.port == source.port &&
            address_equal(peer.address, source.address))
            return fd_take(&accepted);
        if (accepted < 0 && ((errno != EAGAIN && errno != ECONNABORTED) ||
                             poll(&(struct pollfd){listener, POLLIN}, 1, milliseconds_until(deadline)) < 0))
            return -1;
    }
    errno = ETIMEDOUT;
    return -1;
}

int join_payload(int listener, int socket)
{
    Endpoint source;
    return start_connecting(listener, socket, &source) ? accept_from(listener, source) : -1;
}
