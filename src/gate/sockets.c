/*
 * Where the kernel would let a connection reach the host, connect never goes on, as another thread could change its
 * address. The supervisor connects the socket itself, to its own copy of the address, if the server is the jail's.
 */
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "gate/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/un.h>
#include <sys/xattr.h>

enum { BOUND_PATHS_MAX = 10000 };

/* Only with CAP_NET_RAW could it be tied to another device. */
static int loopback_socket(int family, int type)
{
    SCOPED_FD made = socket(family, type | SOCK_CLOEXEC, 0);
    return made >= 0 && (family == AF_UNIX || setsockopt(made, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") == 0)
               ? fd_take(&made)
               : -1;
}

int gate_socket(const Caller *caller)
{
    int family = (int)caller->arguments[0];
    int type = (int)caller->arguments[1];
    int protocol = (int)caller->arguments[2];
    if ((family != AF_INET && family != AF_INET6) || (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) != SOCK_STREAM ||
        (protocol && protocol != IPPROTO_TCP))
        return NOT_HANDLED;
    /* Binding an IPv6 socket to a link-local address would untie it from the loopback device. */
    if (family == AF_INET6)
        return EAFNOSUPPORT;
    SCOPED_FD made = loopback_socket(family, type);
    return caller_give(caller, made, type & SOCK_CLOEXEC);
}

/* Docker denies pidfd_getfd. There a socket of the same kind is connected, and then takes the other's number. */
static int stand_in_for(const Caller *caller, int fd)
{
    char kind[32] = "";
    if (getxattr(arena_format(caller->arena, "/proc/%d/fd/%d", caller->thread, fd), "system.sockprotoname", kind,
                 sizeof kind - 1) < 0) {
        errno = ENOTSOCK;
        return -1;
    }
    return loopback_socket(starts_with(kind, "UNIX") ? AF_UNIX : AF_INET,
                           equal(kind, "UNIX") ? SOCK_SEQPACKET : SOCK_STREAM);
}

int connect_for(const Gate *gate, const Caller *caller, Connector *connector, const void *destination)
{
    int fd = (int)caller->arguments[0];
    int socket = caller_descriptor(caller, fd);
    bool stands_in =
        socket < 0 && (errno == EPERM || errno == ENOSYS) && gate->watch->plan->isolation == ISOLATION_LANDLOCK;
    socket = stands_in ? stand_in_for(caller, fd) : socket;
    int result = socket < 0 ? errno : connector(gate, socket, destination);
    if (stands_in && !result && !caller_replace(caller, fd, socket))
        result = errno;
    close_foreign(&socket);
    return result;
}

static int connect_plainly(const Gate *gate, int socket, const void *destination)
{
    (void)gate;
    const GivenAddress *given = destination;
    int cause = interrupt_waits(true) ? EINTR : errno;
    /* Our timer may go off in a call that was not waiting at all. */
    for (int attempt = 0; attempt < 2 && cause == EINTR; attempt++)
        cause = connect(socket, &given->address.any, given->length) == 0 ? 0 : errno;
    return interrupt_waits(false) ? cause : errno;
}

static const char *socket_path(const Caller *caller, const GivenAddress *given)
{
    const char *name = given->bytes + offsetof(struct sockaddr_un, sun_path);
    return given->address.any.sa_family == AF_UNIX && *name ? caller_path(caller, AT_FDCWD, name) : NULL;
}

static const char *real_path_of(const Caller *caller, const char *path)
{
    SCOPED_FD folder = caller_open(caller, path_parent(caller->arena, path), O_DIRECTORY);
    const char *real = fd_real_path(caller->arena, folder);
    return real ? path_resolve(caller->arena, real, path_name(path)) : NULL;
}

int gate_bind(Gate *gate, const Caller *caller)
{
    GivenAddress given;
    const char *path = read_given_address(caller, &given) ? socket_path(caller, &given) : NULL;
    SCOPED_FD existing = path ? caller_open(caller, path, O_NOFOLLOW) : -1;
    const char *real = path && existing < 0 ? real_path_of(caller, path) : NULL;
    if (real && !map_get(&gate->bound, real) && gate->bound_count++ < BOUND_PATHS_MAX)
        map_put(gate->outcome->arena, &gate->bound, arena_string(gate->outcome->arena, real), gate);
    return GO_ON;
}

static int connect_locally(const Gate *gate, const Caller *caller, const GivenAddress *given)
{
    size_t start = offsetof(struct sockaddr_un, sun_path);
    const char *path = socket_path(caller, given);
    if (!given->bytes[start]) {
        bool is_own = gate->watch->plan->isolation == ISOLATION_NAMESPACES ||
                      (given->length > start &&
                       is_own_abstract_name(gate, caller->arena, (Text){given->bytes + start, given->length - start}));
        return is_own ? connect_for(gate, caller, connect_plainly, given) : ECONNREFUSED;
    }
    SCOPED_FD file = path ? caller_open(caller, path, 0) : -1;
    if (file < 0)
        return errno;
    if (!is_own_socket_file(gate, caller->arena, file))
        return EACCES;
    GivenAddress exact = {.address.any.sa_family = AF_UNIX, .length = sizeof(struct sockaddr_un)};
    FdPath by_descriptor = fd_path(file);
    memcpy(exact.bytes + start, by_descriptor.path, sizeof by_descriptor.path);
    return connect_for(gate, caller, connect_plainly, &exact);
}

bool read_given_address(const Caller *caller, GivenAddress *given)
{
    *given = (GivenAddress){.bytes = {0}, .length = (socklen_t)caller->arguments[2]};
    errno = EINVAL;
    return given->length < sizeof given->bytes &&
           caller_read(caller, caller->arguments[1], given->bytes, given->length);
}

int connect_inside(const Gate *gate, const Caller *caller, const GivenAddress *given)
{
    const JailPlan *plan = gate->watch->plan;
    bool is_guarded = gate->watch->jail->landlock_version >= LANDLOCK_GUARDS_SOCKETS;
    bool has_own_network = plan->isolation == ISOLATION_NAMESPACES;
    Endpoint endpoint;
    /* Without a network namespace, Landlock refuses every TCP connection that the payload makes itself. */
    if (is_guarded && (has_own_network || !given || given->address.any.sa_family == AF_UNIX))
        return GO_ON;
    if (!given)
        return errno;
    if (given->address.any.sa_family == AF_UNIX)
        return connect_locally(gate, caller, given);
    if (has_own_network)
        return connect_for(gate, caller, connect_plainly, given);
    if (!endpoint_of(&given->address, &endpoint) || !address_is_loopback(endpoint.address) ||
        plan->network == NETWORK_NONE)
        return ENETUNREACH;
    return is_own_port(gate, caller->arena, &given->address.v4) ? connect_for(gate, caller, connect_plainly, given)
                                                                : ECONNREFUSED;
}
