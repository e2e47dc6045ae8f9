/*
 * Only the tests' jailexec-probed links this in. Once a role is confined, it tries one thing that it has no right to.
 *
 * The file "probe" in the current folder says which role tries what. It is mapped as the process starts, since a
 * confined role could neither open it nor be sure to live long enough to tell the result in any other way.
 */
#include "base/fd.h"
#include "jail/init.h"
#include "jail/role.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { NO_RETURN = -1 };

typedef struct {
    volatile int result; /* errno, 0 or NO_RETURN */
    char role[16];
    char attempt[16];
    char target[108]; /* a path, a port of the loopback address, or a message in hexadecimal */
} Probe;

static Probe *probe;
static const InitOperations *init_operations;

__typeof__(role_enter_filter) real_enter_filter __asm__("__real_role_enter_filter");
__typeof__(role_enter_filter) enter_filter_and_probe __asm__("__wrap_role_enter_filter");
_Noreturn void real_serve(Init *init, const InitOperations *operations) __asm__("__real_init_serve");
_Noreturn void serve_and_probe(Init *init, const InitOperations *operations) __asm__("__wrap_init_serve");

static bool open_target(int flags)
{
    SCOPED_FD file = open(probe->target, flags | O_CLOEXEC, 0644);
    return file >= 0;
}

static bool connect_to(const void *address, socklen_t length)
{
    SCOPED_FD peer = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return peer >= 0 && connect(peer, (const struct sockaddr *)address, length) == 0;
}

static bool send_target(const Channel *front)
{
    unsigned char bytes[sizeof probe->target / 2];
    size_t length = strlen(probe->target) / 2;
    for (size_t index = 0; index < length; index++)
        bytes[index] =
            (unsigned char)strtoul((char[]){probe->target[2 * index], probe->target[2 * index + 1], 0}, NULL, 16);
    return sendmsg(front->socket, &(struct msghdr){.msg_iov = &(struct iovec){bytes, length}, .msg_iovlen = 1}, 0) > 0;
}

static bool attempt(const Channel *front)
{
    struct sockaddr_un path = {AF_UNIX};
    struct sockaddr_in port = {AF_INET, htons((uint16_t)strtoul(probe->target, NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    memcpy(path.sun_path, probe->target, sizeof path.sun_path);
    if (equal(probe->attempt, "read"))
        return open_target(O_RDONLY);
    if (equal(probe->attempt, "create"))
        return open_target(O_WRONLY | O_CREAT);
    if (equal(probe->attempt, "unix"))
        return connect_to(&path, sizeof path);
    if (equal(probe->attempt, "tcp"))
        return connect_to(&port, sizeof port);
    if (equal(probe->attempt, "exec"))
        return execve(probe->target, (char *[]){probe->target, NULL}, (char *[]){NULL}) == 0;
    return send_target(front);
}

static void probe_as(const char *role, const Channel *front)
{
    if (!equal(probe->role, role))
        return;
    probe->result = NO_RETURN;
    probe->result = attempt(front) ? 0 : errno;
}

__attribute__((constructor)) static void map_probe(void)
{
    SCOPED_FD file = open("probe", O_RDWR | O_CLOEXEC);
    probe = mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (probe == MAP_FAILED) {
        warn_user("this build is for tests, and needs their file 'probe': %m");
        _exit(EXIT_JAILEXEC_FAILED);
    }
    probe_as("unconfined", &TRUSTING_CHANNEL(-1));
}

bool enter_filter_and_probe(const Channel *front, RoleFilter filter, Error *error)
{
    if (!real_enter_filter(front, filter, error))
        return false;
    probe_as(filter == FILTER_FALLBACK_GATE ? "gate" : ROLE_SYSCALLS[filter].name, front);
    return true;
}

/* Some of init's calls wait for the gate, which answers none before there is a command. */
static pid_t start_and_probe(Init *init, Arena *arena, const Command *command)
{
    pid_t first = init_operations->start(init, arena, command);
    probe_as("init", &init->front);
    return first;
}

_Noreturn void serve_and_probe(Init *init, const InitOperations *operations)
{
    static InitOperations probing;
    init_operations = operations;
    probing = *operations;
    probing.start = start_and_probe;
    real_serve(init, &probing);
}
