/*
 * Runs at build time, and prints the seccomp filters as C; compiling them at each start would cost milliseconds. With
 * an argument it prints the lists of jailexec-syscalls(7) instead.
 */
#include "base/arena.h"
#include "jail/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    NEW_NAMESPACES =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP,

    LAST_COMMON_SYSCALL = 511,
    OLD_SET_OPTIONS = 21, /* PTRACE_OLDSETOPTIONS, which some architectures have */
};

/* A placeholder action in a filter that is put in front of another. It becomes a jump to the filter that follows. */
#define FALL_THROUGH SCMP_ACT_LOG

/* These have one number on every architecture, and libseccomp may be too old to know them. */
static const struct {
    const char *name;
    int number;
} NEW_CALLS[] = {{"futex_waitv", 449},
                 {"set_mempolicy_home_node", 450},
                 {"cachestat", 451},
                 {"fchmodat2", 452},
                 {"map_shadow_stack", 453},
                 {"futex_wake", 454},
                 {"futex_wait", 455},
                 {"futex_requeue", 456},
                 {"statmount", 457},
                 {"listmount", 458},
                 {"lsm_get_self_attr", 459},
                 {"lsm_list_modules", 461},
                 {"mseal", 462},
                 {"setxattrat", 463},
                 {"getxattrat", 464},
                 {"listxattrat", 465},
                 {"removexattrat", 466},
                 {"file_getattr", 468},
                 {"file_setattr", 469}};

/*
 * By type and number, the low 16 bits. The first three type into a terminal or load a line discipline. The next three
 * reserve disk space past the limit for a file: FS_IOC_RESVSP, FS_IOC_RESVSP64 and FS_IOC_ZERO_RANGE.
 */
static const uint32_t FORBIDDEN_IOCTLS[] = {
    TIOCSTI, TIOCLINUX, TIOCSETD, _IO('X', 40), _IO('X', 42), _IO('X', 57),
    /* Without namespaces also those that choose who gets SIGIO, and that change a file that is open for reading: its
       flags, project, version, verity and encryption, and Btrfs' subvolumes. */
    FIOSETOWN, SIOCSPGRP, _IO('f', 2), _IO('X', 32), _IO('v', 2), _IO('f', 4), _IO('f', 133), _IO('f', 19),
    _IO(0x94, 1), _IO(0x94, 14), _IO(0x94, 15), _IO(0x94, 23), _IO(0x94, 24), _IO(0x94, 26), _IO(0x94, 63)};

enum { ALWAYS_FORBIDDEN_IOCTLS = 6, NAME_BYTES_MAX = 32 };

static void require(bool condition, const char *what)
{
    if (!condition) {
        (void)fprintf(stderr, "filter_generator: cannot handle %s\n", what);
        exit(EXIT_FAILURE);
    }
}

/* Negative for a call that this architecture lacks. */
static int number_of(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(NEW_CALLS); index++)
        if (strcmp(name, NEW_CALLS[index].name) == 0)
            return NEW_CALLS[index].number;
    int number = seccomp_syscall_resolve_name(name);
    require(number != __NR_SCMP_ERROR, name);
    return number;
}

static bool take_name(const char **names, char name[NAME_BYTES_MAX])
{
    size_t length = strcspn(*names, " ");
    require(length < NAME_BYTES_MAX, *names);
    memcpy(name, *names, length);
    name[length] = '\0';
    *names += length + strspn(*names + length, " ");
    return length;
}

#define FOR_EACH_NAME(name, names) \
    char name[NAME_BYTES_MAX];     \
    for (const char *rest = (names); take_name(&rest, name);)

/* Arguments are ints, so only their low 32 bits reach the kernel's code. */
static struct scmp_arg_cmp has_bits(unsigned argument, uint32_t mask, uint32_t bits)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, bits};
}

static struct scmp_arg_cmp is(unsigned argument, uint32_t value)
{
    return has_bits(argument, UINT32_MAX, value);
}

static void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name, unsigned count,
                     const struct scmp_arg_cmp *conditions)
{
    int number = number_of(name);
    require(number < 0 || seccomp_rule_add_array(filter, action, number, count, conditions) == 0, name);
}

static void allow_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition)
{
    add_rule(filter, SCMP_ACT_ALLOW, name, 1, &condition);
}

static void refuse_if(scmp_filter_ctx filter, const char *name, int error, struct scmp_arg_cmp condition)
{
    add_rule(filter, SCMP_ACT_ERRNO((unsigned)error), name, 1, &condition);
}

/* Values of an argument's low 16 bits. */
typedef struct {
    const char *call;
    unsigned argument;
    const uint32_t *values;
    size_t count;
} Exceptions;

/* libseccomp cannot say "none of these", so allow each prefix of bits that no exception starts with. */
static void allow_all_but(scmp_filter_ctx filter, Exceptions exceptions, uint32_t mask, uint32_t prefix)
{
    bool is_shared = false;
    for (size_t index = 0; index < exceptions.count; index++)
        is_shared = is_shared || (exceptions.values[index] & mask) == prefix;
    uint32_t next_bit = (mask >> 1 | 0x8000) & ~mask;
    if (!is_shared) {
        allow_if(filter, exceptions.call, has_bits(exceptions.argument, mask, prefix));
    } else if (next_bit) {
        allow_all_but(filter, exceptions, mask | next_bit, prefix);
        allow_all_but(filter, exceptions, mask | next_bit, prefix | next_bit);
    }
}

/* Compares only the low bits of the socket's type, because the other bits are flags such as SOCK_CLOEXEC. */
static void add_socket_rule(scmp_filter_ctx filter, uint32_t action, const char *name, uint32_t family, uint32_t type,
                            uint32_t protocol)
{
    enum { TYPE_BITS = 0xF };
    add_rule(filter, action, name, 3,
             (struct scmp_arg_cmp[]){is(0, family), has_bits(1, TYPE_BITS, type), is(2, protocol)});
}

/*
 * A datagram carries its destination in memory, where a filter cannot look. So Unix datagram sockets are allowed only
 * if Landlock guards the host's sockets.
 */
static void add_unix_rules(scmp_filter_ctx filter, const char *name, unsigned traits)
{
    static const uint32_t protocols[] = {0, PF_UNIX};
    uint32_t on_datagrams = traits & HAS_OLD_LANDLOCK ? SCMP_ACT_ERRNO(EPROTONOSUPPORT) : SCMP_ACT_ALLOW;
    for (size_t index = 0; index < COUNT_OF(protocols); index++) {
        add_socket_rule(filter, SCMP_ACT_ALLOW, name, AF_UNIX, SOCK_STREAM, protocols[index]);
        add_socket_rule(filter, SCMP_ACT_ALLOW, name, AF_UNIX, SOCK_SEQPACKET, protocols[index]);
        add_socket_rule(filter, on_datagrams, name, AF_UNIX, SOCK_DGRAM, protocols[index]);
    }
}

/*
 * With protocol 0 the socket's type picks the protocol, and some types pick SCTP, DCCP or a packet socket. So every
 * rule names both the type and the protocol. Without namespaces, the gate creates the TCP sockets.
 */
static void add_internet_rules(scmp_filter_ctx filter, uint32_t family, unsigned traits)
{
    uint32_t on_datagrams = traits & SHARES_HOST ? SCMP_ACT_ERRNO(EPROTONOSUPPORT) : SCMP_ACT_ALLOW;
    add_socket_rule(filter, on_datagrams, "socket", family, SOCK_DGRAM, 0);
    add_socket_rule(filter, on_datagrams, "socket", family, SOCK_DGRAM, IPPROTO_UDP);
    add_socket_rule(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), "socket", family, SOCK_STREAM, IPPROTO_MPTCP);
    if (traits & SHARES_HOST)
        return;
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", family, SOCK_STREAM, 0);
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", family, SOCK_STREAM, IPPROTO_TCP);
}

static void add_socket_rules(scmp_filter_ctx filter, unsigned traits)
{
    add_unix_rules(filter, "socket", traits);
    add_internet_rules(filter, AF_INET, traits);
    add_internet_rules(filter, AF_INET6, traits);
    refuse_if(filter, "socket", EAFNOSUPPORT, is(0, AF_NETLINK));
}

/*
 * Writing to a file, or truncating it, clears its setuid bit, but a change through mmap does not. mmap needs O_RDWR. So
 * even where files are not watched, an open with O_RDWR goes to the gate, unless it truncates or creates the file.
 */
static void add_unwatched_opens(scmp_filter_ctx filter, const Syscall *call, struct scmp_arg_cmp is_plain_mode)
{
    static const uint32_t cases[][2] = {
        {O_RDWR, 0}, {O_TRUNC, O_TRUNC}, {O_CREAT | O_EXCL, O_CREAT | O_EXCL}, {O_TMPFILE, O_TMPFILE}};
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        add_rule(filter, SCMP_ACT_ALLOW, call->names, 2,
                 (struct scmp_arg_cmp[]){has_bits(call->flags - 1U, cases[index][0], cases[index][1]), is_plain_mode});
}

/* No call may ask for the setuid or setgid bit. A gate also wants to see each path that is changed. */
static void add_mode_rules(scmp_filter_ctx filter, const Syscall *call, unsigned traits)
{
    enum { CREATES_FILE = O_CREAT | (O_TMPFILE & ~O_DIRECTORY) };
    struct scmp_arg_cmp is_plain_mode = has_bits(call->mode - 1U, S_ISUID | S_ISGID, 0);
    bool has_open_flags = call->kind == CALL_OPEN && call->flags;
    if (has_open_flags && traits & SKIPS_FILES)
        add_unwatched_opens(filter, call, is_plain_mode);
    else if (!(traits & HAS_GATE) || traits & SKIPS_FILES || !call->path)
        allow_if(filter, call->names, is_plain_mode);
    if (has_open_flags)
        allow_if(filter, call->names,
                 has_bits(call->flags - 1U, CREATES_FILE | (traits & HAS_GATE ? O_ACCMODE | O_TRUNC : 0), 0));
}

/* A lease would stall whoever opens the file next, the gate included. F_SETOWN could aim SIGIO at another process. */
static void add_fcntl_rules(scmp_filter_ctx filter, unsigned traits)
{
    static const uint32_t commands[] = {F_SETLEASE, F_SETOWN, F_SETOWN_EX};
    bool guards_owner = traits & SHARES_HOST && traits & HAS_OLD_LANDLOCK;
    allow_all_but(filter, (Exceptions){"fcntl", 1, commands, guards_owner ? COUNT_OF(commands) : 1}, 0, 0);
    refuse_if(filter, "fcntl", EINVAL, has_bits(1, UINT16_MAX, F_SETLEASE));
}

/*
 * fallocate takes disk space faster than the meter can measure it, so the gate judges it. Modes other than plain
 * allocation and punching a hole are refused, because they ignore RLIMIT_FSIZE.
 */
static void add_allocation_rules(scmp_filter_ctx filter, unsigned traits)
{
    if (!(traits & HAS_GATE))
        allow_if(filter, "fallocate", is(1, 0));
    allow_if(filter, "fallocate", is(1, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE));
}

static void refuse_flag(scmp_filter_ctx filter, const char *name, unsigned argument, uint32_t flag, int error)
{
    allow_if(filter, name, has_bits(argument, flag, 0));
    refuse_if(filter, name, error, has_bits(argument, flag, flag));
}

/* What no rule covers goes to the gate. */
static void add_conditions(scmp_filter_ctx filter, const Syscall *call, const char *name, unsigned traits)
{
    size_t ioctls = traits & SHARES_HOST ? COUNT_OF(FORBIDDEN_IOCTLS) : ALWAYS_FORBIDDEN_IOCTLS;
    switch (call->kind) {
    case CALL_ALLOCATE:
        add_allocation_rules(filter, traits);
        break;
    case CALL_IOCTL:
        allow_all_but(filter, (Exceptions){name, 1, FORBIDDEN_IOCTLS, ioctls}, 0, 0);
        break;
    case CALL_FCNTL:
        add_fcntl_rules(filter, traits);
        break;
    case CALL_SOCKET:
        add_socket_rules(filter, traits);
        break;
    case CALL_SOCKET_PAIR:
        add_unix_rules(filter, name, traits);
        break;
    case CALL_SET_OPTION:
        /* With SO_REUSEPORT the payload could take connections from a host's server of the same user. */
        allow_all_but(filter, (Exceptions){name, 2, (uint32_t[]){SO_REUSEPORT}, 1}, 0, 0);
        break;
    case CALL_SEND:
        /* TCP Fast Open would connect without connect. On EOPNOTSUPP clients do it the ordinary way. */
        refuse_flag(filter, name, call->flags - 1U, MSG_FASTOPEN, EOPNOTSUPP);
        break;
    case CALL_SECCOMP:
        /*
         * With a seccomp listener of its own, a payload could allow itself any call. The kernel refuses a second
         * listener only while the gate's listener is open, so the filter must refuse it too.
         */
        refuse_flag(filter, name, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, EBUSY);
        break;
    case CALL_CLONE:
    case CALL_UNSHARE:
        allow_if(filter, name, has_bits(0, NEW_NAMESPACES | (call->kind == CALL_UNSHARE ? CLONE_NEWTIME : 0), 0));
        break;
    case CALL_SET_LIMIT:
        /* A process may set its own limits. For any other target, the gate checks that it is not init. */
        allow_if(filter, name, is(0, 0));
        break;
    case CALL_PERSONALITY:
        allow_if(filter, name, is(0, 0));
        allow_if(filter, name, is(0, UINT32_MAX));
        break;
    default:
        require(call->mode, name);
        add_mode_rules(filter, call, traits);
    }
}

static bool is_skipped(const Syscall *call, unsigned traits)
{
    return call->usual == WATCHED && call->path && call->kind != CALL_EXEC &&
           traits & (call->source ? SKIPS_MOVES : SKIPS_FILES);
}

static Treatment treatment_of(const Syscall *call, unsigned traits)
{
    if (is_skipped(call, traits))
        return ALLOWED;
    if (traits & SHARES_HOST && traits & HAS_OLD_LANDLOCK && call->shared_old)
        return call->shared_old;
    if (traits & HAS_OLD_LANDLOCK && call->old)
        return call->old;
    return traits & SHARES_HOST && call->shared ? call->shared : call->usual;
}

static void add_call(scmp_filter_ctx filter, const Syscall *call, const char *name, unsigned traits)
{
    static const uint32_t actions[] = {[ALLOWED] = SCMP_ACT_ALLOW,
                                       [WATCHED] = SCMP_ACT_ALLOW,
                                       [JUDGED] = SCMP_ACT_ALLOW,
                                       [ABSENT] = SCMP_ACT_ERRNO(ENOSYS),
                                       [UNSUPPORTED] = SCMP_ACT_ERRNO(EOPNOTSUPP),
                                       [IGNORED] = SCMP_ACT_ERRNO(0)};
    Treatment treatment = treatment_of(call, traits);
    require(treatment != AS_USUAL, name);
    if (treatment == CONDITIONAL)
        add_conditions(filter, call, name, traits);
    else if (!(traits & HAS_GATE) || (treatment != WATCHED && treatment != JUDGED))
        add_rule(filter, actions[treatment], name, 0, NULL);
}

/* Counts from 1, so that 0 is a call that the table does not list. */
static unsigned row_of(const Syscall *table, int number)
{
    unsigned row = 0;
    for (const Syscall *call = table; call->names; call++) {
        FOR_EACH_NAME (name, call->names) {
            require(!row || number_of(name) != number, name);
            row = number_of(name) == number ? (unsigned)(call - table) + 1 : row;
        }
    }
    return row;
}

static scmp_filter_ctx new_filter(uint32_t otherwise)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    require(filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, otherwise) == 0, "a new filter");
    /* At installation the kernel runs a filter once for every system call, so a tree installs faster than a chain. */
    require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0, "a binary tree");
    return filter;
}

static scmp_filter_ctx jail_filter(unsigned traits)
{
    scmp_filter_ctx filter = new_filter(traits & HAS_GATE ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM));
    for (const Syscall *call = SYSCALLS; call->names; call++) {
        FOR_EACH_NAME (name, call->names)
            add_call(filter, call, name, traits);
    }
    /* Calls that are newer than libseccomp get ENOSYS, as the gate would answer. */
    for (int number = number_of("clone3"); !(traits & HAS_GATE) && number <= LAST_COMMON_SYSCALL; number++) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        require(name || row_of(SYSCALLS, number) || seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), number, 0) == 0,
                "a newer call");
        free(name);
    }
    return filter;
}

/* ZeroMQ takes EOPNOTSUPP to mean that there are no interfaces to list, and aborts on other errors. */
static void add_extra_sockets(scmp_filter_ctx filter, unsigned traits)
{
    uint32_t on_netlink = traits & SHARES_HOST ? SCMP_ACT_ERRNO(EOPNOTSUPP) : SCMP_ACT_ALLOW;
    add_socket_rule(filter, on_netlink, "socket", AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    add_socket_rule(filter, on_netlink, "socket", AF_NETLINK, SOCK_DGRAM, NETLINK_ROUTE);
    /* Refused as a kernel without UDP-Lite would refuse it, so that asking for it is no violation. */
    add_socket_rule(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), "socket", AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE);
    add_socket_rule(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), "socket", AF_INET6, SOCK_DGRAM, IPPROTO_UDPLITE);
    if (traits & SHARES_HOST)
        return;
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", AF_INET, SOCK_DGRAM, IPPROTO_ICMP);
    add_socket_rule(filter, SCMP_ACT_ALLOW, "socket", AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6);
}

/* Allows ptrace, except a request that sets PTRACE_O_TRACEEXIT. That request goes to the gate. */
static void add_trace_rules(scmp_filter_ctx filter)
{
    static const uint32_t setting[] = {PTRACE_SETOPTIONS, PTRACE_SEIZE, OLD_SET_OPTIONS};
    allow_all_but(filter, (Exceptions){"ptrace", 0, setting, COUNT_OF(setting)}, 0, 0);
    allow_if(filter, "ptrace", has_bits(3, PTRACE_O_TRACEEXIT, 0));
}

static void add_extra_call(scmp_filter_ctx filter, const Syscall *call, const char *name, unsigned traits)
{
    Treatment treatment = traits & SHARES_HOST ? call->shared : call->usual;
    require(call->why_safe, name);
    if (treatment == AS_USUAL)
        return;
    if (treatment != CONDITIONAL)
        add_rule(filter, treatment != ALLOWED && traits & HAS_GATE ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW, name, 0, NULL);
    else if (call->kind == CALL_SOCKET)
        add_extra_sockets(filter, traits);
    else if (call->kind == CALL_TRACE)
        add_trace_rules(filter);
    else if (call->kind == CALL_PERSONALITY)
        allow_if(filter, name, has_bits(0, ~(uint32_t)(ADDR_NO_RANDOMIZE | PER_LINUX32), 0));
    else
        require(false, name);
}

static scmp_filter_ctx extra_filter(unsigned traits)
{
    scmp_filter_ctx filter = new_filter(FALL_THROUGH);
    for (const Syscall *call = EXTRA_SYSCALLS; call->names; call++) {
        FOR_EACH_NAME (name, call->names)
            add_extra_call(filter, call, name, traits);
    }
    return filter;
}

static scmp_filter_ctx root_filter(void)
{
    scmp_filter_ctx filter = new_filter(FALL_THROUGH);
    for (const Syscall *call = ROOT_SYSCALLS; call->names; call++) {
        FOR_EACH_NAME (name, call->names)
            add_call(filter, call, name, 0);
    }
    return filter;
}

/* Mode none forbids nothing. */
static scmp_filter_ctx open_filter(void)
{
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    for (const Syscall *call = SYSCALLS; call->names; call++)
        if (call->usual == WATCHED || call->kind == CALL_OPEN)
            add_rule(filter, SCMP_ACT_NOTIFY, call->names, 0, NULL);
    return filter;
}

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
static scmp_filter_ctx role_filter(RoleFilter role)
{
    scmp_filter_ctx filter = new_filter(role == FILTER_CHECKER ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(EPERM));
    FOR_EACH_NAME (name, ROLE_SYSCALLS[role].calls)
        add_role_call(filter, role, name);
    if (role != FILTER_CHECKER)
        add_rule(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3", 0, NULL);
    return filter;
}

static void print_filter(const char *name, unsigned number, scmp_filter_ctx filter)
{
    static struct sock_filter steps[BPF_MAXINSNS];
    FILE *compiled = tmpfile();
    require(compiled && seccomp_export_bpf(filter, fileno(compiled)) == 0 && fseek(compiled, 0, SEEK_SET) == 0, name);
    size_t count = fread(steps, sizeof *steps, COUNT_OF(steps), compiled);
    require(count <= FILTER_STEPS_MAX && !ferror(compiled) && fclose(compiled) == 0, name);
    printf("static const struct sock_filter %s_%u[] = {\n", name, number);
    for (size_t index = 0; index < count; index++) {
        struct sock_filter step = steps[index];
        if (step.code == (BPF_RET | BPF_K) && step.k == FALL_THROUGH)
            step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(count - index - 1));
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    }
    printf("};\n");
    seccomp_release(filter);
}

static bool can_occur(unsigned traits)
{
    if (traits & FORBIDS_NOTHING || !(traits & HAS_GATE))
        return !(traits & ~(unsigned)FORBIDS_NOTHING);
    return traits & SKIPS_FILES ? !(traits & SHARES_HOST) : !(traits & SKIPS_MOVES);
}

static void print_entry(const char *name, unsigned number)
{
    printf("    [%u] = {COUNT_OF(%s_%u), (struct sock_filter *)%s_%u},\n", number, name, number, name, number);
}

static void print_rows(const char *name, const Syscall *table)
{
    printf("static const unsigned char %s[] = {\n", name);
    for (int number = 0; number <= LAST_COMMON_SYSCALL; number++)
        printf("    %u,\n", row_of(table, number));
    printf("};\n");
}

static void print_extra_filters(void)
{
    for (unsigned traits = 0; traits <= EXTRA_FILTER_TRAITS; traits++)
        if (can_occur(traits))
            print_filter("EXTRA_FILTER", traits, extra_filter(traits));
    printf("static const struct sock_fprog EXTRA_FILTERS[] = {\n");
    for (unsigned traits = 0; traits <= EXTRA_FILTER_TRAITS; traits++)
        if (can_occur(traits))
            print_entry("EXTRA_FILTER", traits);
    printf("};\n");
    print_filter("ROOT_FILTER", 0, root_filter());
    printf("static const struct sock_fprog ROOT_FILTERS[] = {\n");
    print_entry("ROOT_FILTER", 0);
    printf("};\n");
}

static void print_code(void)
{
    for (unsigned traits = 0; traits < JAIL_FILTER_COUNT; traits++)
        if (can_occur(traits))
            print_filter("JAIL_FILTER", traits, traits & FORBIDS_NOTHING ? open_filter() : jail_filter(traits));
    for (RoleFilter role = 0; role < ROLE_FILTER_COUNT; role++)
        print_filter("ROLE_FILTER", role, role_filter(role));
    printf(
        "/* The kernel refuses an empty one. */\nstatic const struct sock_fprog JAIL_FILTERS[JAIL_FILTER_COUNT] = {\n");
    for (unsigned traits = 0; traits < JAIL_FILTER_COUNT; traits++)
        if (can_occur(traits))
            print_entry("JAIL_FILTER", traits);
    printf("};\nstatic const struct sock_fprog ROLE_FILTERS[] = {\n");
    for (RoleFilter role = 0; role < ROLE_FILTER_COUNT; role++)
        print_entry("ROLE_FILTER", role);
    printf("};\n");
    print_extra_filters();
    print_rows("SYSCALL_ROWS", SYSCALLS);
    print_rows("EXTRA_SYSCALL_ROWS", EXTRA_SYSCALLS);
}

/*
 * Names are printed unescaped. scdoc takes only an underscore at the edge of a word for markup, and no name has that.
 */
static void print_section(const char *title, unsigned traits, unsigned compared)
{
    static const char *const treatments[] = {[ALLOWED] = "Allowed",
                                             [CONDITIONAL] = "Allowed with some arguments",
                                             [WATCHED] = "Watched by the gate",
                                             [JUDGED] = "Judged by the gate",
                                             [ABSENT] = "Fail with ENOSYS",
                                             [UNSUPPORTED] = "Fail with EOPNOTSUPP",
                                             [IGNORED] = "Succeed and do nothing"};
    printf("\n# %s\n", title);
    for (Treatment treatment = ALLOWED; treatment <= IGNORED; treatment++) {
        bool has_heading = false;
        for (const Syscall *call = SYSCALLS; call->names; call++) {
            if (treatment_of(call, traits) != treatment || (traits && treatment_of(call, compared) == treatment))
                continue;
            if (!has_heading)
                printf("\n*%s*\n", treatments[treatment]);
            has_heading = true;
            printf("\t%s\n", call->names);
        }
    }
}

static void print_reasons(const char *title, const Syscall *table)
{
    printf("\n# %s\n", title);
    for (const Syscall *call = table; call->names; call++)
        printf("\n*%s*\n\t%s\n", call->names, call->why_safe);
}

static void print_manual(void)
{
    print_section("THE PAYLOAD", 0, 0);
    print_section("WHAT DIFFERS WHERE FILES ARE NOT WATCHED", SKIPS_FILES | SKIPS_MOVES, 0);
    print_section("WHAT DIFFERS WITHOUT NAMESPACES", SHARES_HOST, 0);
    print_section("WHAT DIFFERS BEFORE LANDLOCK ABI 9", HAS_OLD_LANDLOCK, 0);
    print_section("WHAT DIFFERS FURTHER WHERE BOTH HOLD", SHARES_HOST | HAS_OLD_LANDLOCK, SHARES_HOST);
    print_reasons("EXTRA CALLS, AND WHY THEY ARE SAFE", EXTRA_SYSCALLS);
    print_reasons("WHAT DIFFERS FOR ROOT IN AN IMAGE", ROOT_SYSCALLS);
    printf("\n# THE ROLES\n");
    for (RoleFilter role = 0; role < ROLE_FILTER_COUNT; role++)
        printf("\n*%s*\n\t%s\n", ROLE_SYSCALLS[role].name, ROLE_SYSCALLS[role].calls);
    printf("\n# SEE ALSO\n\n*jailexec-security*(7), *jailexec-internals*(7)\n");
}

int main(int argc, char **argv)
{
    (void)argv;
    /* The filters are for the kernels that the binary will meet, not for the one that builds it. */
    require(seccomp_api_set(6) == 0, "the API level");
    (argc > 1 ? print_manual : print_code)();
    require(fflush(stdout) == 0, "the output");
    return EXIT_SUCCESS;
}
