#include "jail/generator/roles.h"

#include "jail/generator/rules.h"
#include "jail/generator/table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>

static void allow_values(scmp_filter_ctx filter, const char *name, unsigned argument, const uint32_t *values)
{
    for (; *values; values++)
        allow_if(filter, name, is(argument, *values));
}

/*
 * The relay gets no Unix socket, with which it could reach the host's services. It asks netlink which addresses are the
 * host's own. A gate without namespaces makes only what it hands to the payload.
 */
static void add_role_sockets(scmp_filter_ctx filter, RoleFilter role)
{
    if (role == FILTER_RELAY) {
        add_internet_rules(filter, AF_INET, 0);
        add_internet_rules(filter, AF_INET6, 0);
        add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
        return;
    }
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", AF_INET, SOCK_STREAM, 0);
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", AF_UNIX, SOCK_STREAM, 0);
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", AF_UNIX, SOCK_SEQPACKET, 0);
}

static void add_role_call(scmp_filter_ctx filter, RoleFilter role, const char *name)
{
    bool works_on_files = role == FILTER_FILES || role == FILTER_CLEANER || role == FILTER_UNPACKER;
    if (strcmp(name, "mmap") == 0 || strcmp(name, "mprotect") == 0)
        allow_if(filter, name, has_bits(2, PROT_EXEC, 0));
    else if (strcmp(name, "clone") == 0)
        allow_if(filter, name, has_bits(0, CLONE_THREAD | NEW_NAMESPACES, CLONE_THREAD));
    else if (strcmp(name, "ioctl") == 0 && role == FILTER_RELAY)
        allow_values(filter, name, 1, (uint32_t[]){FIONREAD, SIOCOUTQNSD, 0});
    else if (strcmp(name, "ioctl") == 0 && works_on_files)
        allow_values(filter, name, 1, (uint32_t[]){FICLONE, 0});
    else if (strcmp(name, "fcntl") == 0 && works_on_files)
        allow_values(filter, name, 1,
                     (uint32_t[]){F_GETFD, F_SETFD, F_GETFL, F_DUPFD_CLOEXEC, F_GETLK, F_SETLK, F_SETLEASE, 0});
    else if (strcmp(name, "ioctl") == 0)
        allow_values(filter, name, 1,
                     (uint32_t[]){FIONREAD, (uint32_t)SECCOMP_IOCTL_NOTIF_RECV, (uint32_t)SECCOMP_IOCTL_NOTIF_SEND,
                                  SECCOMP_IOCTL_NOTIF_ID_VALID, SECCOMP_IOCTL_NOTIF_ADDFD, LISTENER_SET_FLAGS, 0});
    else if (strcmp(name, "fcntl") == 0)
        allow_values(filter, name, 1,
                     (uint32_t[]){F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC, F_GETPIPE_SZ, F_GET_SEALS, 0});
    else if (strcmp(name, "shmctl") == 0)
        allow_if(filter, name, is(1, SHM_INFO));
    else if (strcmp(name, "semctl") == 0)
        allow_if(filter, name, is(2, SEM_INFO));
    else if (strcmp(name, "msgctl") == 0)
        allow_if(filter, name, is(1, MSG_INFO));
    else if (strcmp(name, "socketpair") == 0)
        add_socket_rule(filter, SCMP_ACT_ALLOW, name, AF_UNIX, SOCK_STREAM, 0);
    else if (strcmp(name, "socket") == 0)
        add_role_sockets(filter, role);
    else
        add_rule(filter, SCMP_ACT_ALLOW, name, 0, NULL);
}

/*
 * The checker never needs a call beyond its list, so any other call kills it. The other roles use libraries that try a
 * call and cope with a refusal, so they get EPERM.
 */
scmp_filter_ctx role_filter(RoleFilter role)
{
    scmp_filter_ctx filter = new_filter(role == FILTER_CHECKER ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(EPERM));
    FOR_EACH_NAME (name, ROLE_SYSCALLS[role].calls)
        add_role_call(filter, role, name);
    if (role != FILTER_CHECKER)
        add_rule(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3", 0, NULL);
    return filter;
}
