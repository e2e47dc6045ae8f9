#include "gate/sockets.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/un.h>
#include <sys/xattr.h>

enum { BOUND_PATHS_MAX = 10000 };

int connect_for(Gate *gate, const Caller *caller, Connector *connector, const void *destination)
{
    int fd = (int)caller->arguments[0];
    SCOPED_FD socket = caller_descriptor(caller, fd);
    bool stands_in = socket < 0 && (errno == EPERM || errno == ENOSYS) && gate->operations->make_stand_in;
    socket = stands_in ? gate->operations->make_stand_in(caller, fd) : socket;
    int result = socket < 0 ? errno : connector(gate, socket, destination);
    return stands_in && !result && !caller_replace(caller, fd, socket) ? errno : result;
}

/*
 * Connects without waiting for long. The server may need the gate before it accepts, and waiting would then deadlock.
 */
static int connect_plainly(Gate *gate, int socket, const void *destination)
{
    (void)gate;
    const GivenAddress *given = destination;
    return connect_briefly(socket, &given->address.any, given->length);
}

int connect_as_given(Gate *gate, const Caller *caller, const GivenAddress *given)
{
    return connect_for(gate, caller, connect_plainly, given);
}

const char *socket_path_in(const GivenAddress *given)
{
    const char *name = given->bytes + offsetof(struct sockaddr_un, sun_path);
    return given->address.any.sa_family == AF_UNIX && *name ? name : NULL;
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
    const char *name = read_given_address(caller, &given) ? socket_path_in(&given) : NULL;
    const char *path = name ? caller_path(caller, AT_FDCWD, name) : NULL;
    SCOPED_FD existing = path ? caller_open(caller, path, O_NOFOLLOW) : -1;
    const char *real = path && existing < 0 ? real_path_of(caller, path) : NULL;
    Common *common = gate->common;
    if (real && !map_get(&common->bound, real) && common->bound_count++ < BOUND_PATHS_MAX)
        map_put(&common->arena, &common->bound, arena_string(&common->arena, real), common);
    return GO_ON;
}

/*
 * A socket file belongs to the jail if it lies where only the jail can write. In a folder of the host, it does only if
 * it is new and the jail has bound that path.
 */
static bool is_own_socket_file(const Gate *gate, Arena *arena, int file)
{
    const JailPlan *plan = gate->plan;
    struct statx status;
    const char *real = fd_real_path(arena, file);
    const char *path = real;
    const Mount *mount = real ? plan_locate(arena, plan, &path) : NULL;
    if (!mount || !mount->writable || statx(file, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0)
        return false;
    /*
     * Without namespaces, the payload can move a host's socket into the scratch space. So the socket's age counts too.
     */
    bool is_new = status.stx_mask & STATX_BTIME &&
                  (double)status.stx_btime.tv_sec + status.stx_btime.tv_nsec / 1e9 >= gate->common->began;
    gate_lock(gate);
    bool was_bound = map_get(&gate->common->bound, real) || (mount->kind != MOUNT_HOST && gate->common->bound_count);
    gate_unlock(gate);
    return (mount->kind != MOUNT_HOST && gate->operations->has_namespaces) || (is_new && was_bound);
}

int connect_to_path(Gate *gate, const Caller *caller, const GivenAddress *given)
{
    const char *path = caller_path(caller, AT_FDCWD, socket_path_in(given));
    SCOPED_FD file = path ? caller_open(caller, path, 0) : -1;
    if (file < 0)
        return errno;
    if (!is_own_socket_file(gate, caller->arena, file))
        return EACCES;
    GivenAddress exact = {.address.any.sa_family = AF_UNIX, .length = sizeof(struct sockaddr_un)};
    FdPath by_descriptor = fd_path(file);
    memcpy(exact.bytes + offsetof(struct sockaddr_un, sun_path), by_descriptor.path, sizeof by_descriptor.path);
    return connect_as_given(gate, caller, &exact);
}

static const LentSocket *lent_at(const JailPlan *plan, const char *path)
{
    FOR_EACH (lent, plan->lent_sockets)
        if (path && (equal(lent->path, path) || equal(lent->name, path)))
            return lent;
    return NULL;
}

/* A match of the path's text is enough, because the folders on the way may be masked, or closed to the jail's user. */
static const LentSocket *lent_socket_named(const Gate *gate, const Caller *caller, const char *name)
{
    const char *path = caller_path(caller, AT_FDCWD, name);
    const LentSocket *lent = path ? lent_at(gate->plan, path_resolve(caller->arena, "/", path)) : NULL;
    if (!path || lent)
        return lent;
    SCOPED_FD file = caller_open(caller, path, 0);
    /* A private copy of the workspace holds no sockets, so if the open fails, only the folder is resolved. */
    const char *real = file >= 0 ? fd_real_path(caller->arena, file) : real_path_of(caller, path);
    if (real && !lent_at(gate->plan, real))
        (void)plan_locate(caller->arena, gate->plan, &real);
    return lent_at(gate->plan, real);
}

static int connect_through_front(Gate *gate, int socket, const void *destination)
{
    const LentSocket *lent = destination;
    if (!report_and_ask(gate->front, (Report){REPORT_CONNECT, .text = lent->path, .socket = socket}))
        return EACCES;
    if (gate->front->order.failure != ESTALE)
        return gate->front->order.failure;
    gate_violation(gate, (Violation){VIOLATION_NETWORK, lent->path,
                                     "the lent socket has been replaced, perhaps by a payload; to follow a server that "
                                     "restarts, keep its socket outside the writable folders",
                                     .is_retried = true});
    return EACCES;
}

int connect_if_lent(Gate *gate, const Caller *caller, const GivenAddress *given)
{
    const char *name = gate->plan->lent_sockets.count ? socket_path_in(given) : NULL;
    const LentSocket *lent = name ? lent_socket_named(gate, caller, name) : NULL;
    return lent ? connect_for(gate, caller, connect_through_front, lent) : NOT_HANDLED;
}

bool read_given_address(const Caller *caller, GivenAddress *given)
{
    *given = (GivenAddress){.bytes = {0}, .length = (socklen_t)caller->arguments[2]};
    errno = EINVAL;
    return given->length < sizeof given->bytes &&
           caller_read(caller, caller->arguments[1], given->bytes, given->length);
}
