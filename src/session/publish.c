#include "session/publish.h"

#include "base/fd.h"

#include <sys/socket.h>

bool listen_on_loopback(unsigned port, int *listener)
{
    SocketAddress address = socket_address((Endpoint){address_v4(INADDR_LOOPBACK), port});
    *listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return *listener >= 0 && setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
           bind(*listener, &address.any, sizeof address.v4) == 0 && listen(*listener, SOMAXCONN) == 0;
}

bool publication_open(Publication *publication, const Policy *policy, Isolation isolation, Error *error)
{
    *publication = (Publication){0};
    if (policy->published.count > PUBLISHED_MAX)
        return fail(error, "at most %d ports can be published", PUBLISHED_MAX);
    if (policy->published.count && policy->network == NETWORK_NONE)
        return fail(error, "--publish needs a network in the jail; add --network loopback");
    FOR_EACH (entry, policy->published) {
        PortPair pair;
        if (equal(*entry, PUBLISH_ANY))
            continue;
        if (!parse_port_pair(*entry, &pair, error))
            return false;
        SCOPED_FD listener = -1;
        if (!listen_on_loopback(pair.host, &listener))
            return fail(error, "cannot publish on 127.0.0.1:%u (%m); name another port, as in --publish HOSTPORT:%u",
                        pair.host, pair.jail);
        /* Without namespaces the payload's server will take the host's port itself, which only had to be free. */
        if (isolation != ISOLATION_NAMESPACES && pair.host == pair.jail)
            continue;
        publication->ports[publication->count] = pair.jail;
        publication->listeners[publication->count++] = fd_take(&listener);
    }
    return true;
}

void publication_close(Publication *publication)
{
    while (publication->count)
        fd_close(&publication->listeners[--publication->count]);
}
