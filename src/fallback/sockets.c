#include "fallback/sockets.h"

#include "base/fd.h"
#include "fallback/members.h"
#include "gate/sockets.h"
#include "jail/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/un.h>
#include <sys/xattr.h>

enum { TABLE_BYTES_MAX = 64 * 1024 * 1024 };

/* Only with CAP_NET_RAW could it be tied to another device. */
static int loopback_socket(int family, int type)
{
    SCOPED_FD made = socket(family, type | SOCK_CLOEXEC, 0);
    return made >= 0 && (family == AF_UNIX || setsockopt(made, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") == 0)
               ? fd_take(&made)
               : -1;
}

int make_socket(Gate *gate, const Caller *caller)
{
    (void)gate;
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
int make_stand_in(const Caller *caller, int fd)
{
    char kind[32] = "";
    if (getxattr(arena_format(caller->arena, "%d/fd/%d", caller->thread, fd), "system.sockprotoname", kind,
                 sizeof kind - 1) < 0) {
        errno = ENOTSOCK;
        return -1;
    }
    return loopback_socket(starts_with(kind, "UNIX") ? AF_UNIX : AF_INET,
                           equal(kind, "UNIX") ? SOCK_SEQPACKET : SOCK_STREAM);
}

/* The filter sends only SO_REUSEPORT's number here. That option is ignored; on another level the number is allowed. */
int set_socket_option(Gate *gate, const Caller *caller)
{
    (void)gate;
    return (int)caller->arguments[1] == SOL_SOCKET ? 0 : GO_ON;
}

static bool read_table(Arena *arena, const char *name, StringList *lines)
{
    Text table;
    if (!read_file(arena, AT_FDCWD, arena_format(arena, "net/%s", name), TABLE_BYTES_MAX, &table))
        return false;
    list_extend(arena, lines, list_split(arena, table.start, "\n"));
    return true;
}

/*
 * Every listener on that port must be the jail's, as we cannot tell which the kernel would choose. Only 127.0.0.1
 * counts: Docker redirects another loopback address to its resolver.
 */
static bool is_own_port(const Gate *gate, Arena *arena, const struct sockaddr_in *server)
{
    enum { LOCAL = 1, STATE = 3, INODE = 9 };
    bool is_served = false;
    const char *ending = arena_format(arena, ":%04X", ntohs(server->sin_port));
    const char *serving = arena_format(arena, "%08X%s 00000000%s", server->sin_addr.s_addr, ending, ending);
    StringList lines = {0};
    if (server->sin_family != AF_INET || server->sin_addr.s_addr != htonl(INADDR_LOOPBACK) ||
        !read_table(arena, "tcp", &lines) || (!read_table(arena, "tcp6", &lines) && errno != ENOENT))
        return false;
    FOR_EACH (line, lines) {
        StringList columns = list_split(arena, strstr(*line, ending) ? *line : "", " ");
        if (columns.count <= INODE || !ends_with(columns.items[LOCAL], ending) || !equal(columns.items[STATE], "0A"))
            continue;
        if (!members_hold(gate->members.init, is_socket, columns.items[INODE]))
            return false;
        is_served = is_served || is_word_in(columns.items[LOCAL], serving);
    }
    return is_served;
}

/*
 * /proc/net/unix does not escape names, so a payload can forge lines in it. So one matching line that is not the jail's
 * is enough to refuse.
 */
static bool is_own_abstract_name(const Gate *gate, Arena *arena, Text name)
{
    enum { FLAGS = 3, INODE = 6, NAME };
    char *shown = text_copy(arena, name);
    bool is_served = false;
    for (size_t index = 0; index < name.length; index++)
        shown[index] = (char)(shown[index] ? shown[index] : '@');
    StringList lines = {0};
    if (!read_table(arena, "unix", &lines))
        return false;
    FOR_EACH (line, lines) {
        StringList columns = list_split(arena, *line, " ");
        if (columns.count <= NAME || !ends_with(*line, arena_format(arena, " %s", shown)) ||
            equal(columns.items[FLAGS], "00000000"))
            continue;
        if (!members_hold(gate->members.init, is_socket, columns.items[INODE]))
            return false;
        is_served = true;
    }
    return is_served;
}

int connect_to_own_server(Gate *gate, const Caller *caller, const GivenAddress *given)
{
    size_t start = offsetof(struct sockaddr_un, sun_path);
    bool is_unix = given && given->address.any.sa_family == AF_UNIX;
    Endpoint endpoint;
    /* Landlock then also refuses every TCP connection that the payload makes itself. */
    if (gate->setup->landlock_version >= LANDLOCK_GUARDS_SOCKETS && (!given || is_unix))
        return GO_ON;
    if (!given)
        return errno;
    if (socket_path_in(given))
        return connect_to_path(gate, caller, given);
    if (!is_unix && (!endpoint_of(&given->address, &endpoint) || !address_is_loopback(endpoint.address) ||
                     gate->plan->network == NETWORK_NONE))
        return ENETUNREACH;
    bool is_own =
        is_unix ? given->length > start &&
                      is_own_abstract_name(gate, caller->arena, (Text){given->bytes + start, given->length - start})
                : is_own_port(gate, caller->arena, &given->address.v4);
    return is_own ? connect_as_given(gate, caller, given) : ECONNREFUSED;
}
