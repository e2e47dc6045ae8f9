#include "jail/generator/payload.h"

#include "base/arena.h"
#include "jail/generator/rules.h"
#include "jail/generator/table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* PTRACE_OLDSETOPTIONS, which some architectures have. */
enum { OLD_SET_OPTIONS = 21 };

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

enum { ALWAYS_FORBIDDEN_IOCTLS = 6 };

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

scmp_filter_ctx jail_filter(unsigned traits)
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

scmp_filter_ctx extra_filter(unsigned traits)
{
    scmp_filter_ctx filter = new_filter(FALL_THROUGH);
    for (const Syscall *call = EXTRA_SYSCALLS; call->names; call++) {
        FOR_EACH_NAME (name, call->names)
            add_extra_call(filter, call, name, traits);
    }
    return filter;
}

scmp_filter_ctx root_filter(void)
{
    scmp_filter_ctx filter = new_filter(FALL_THROUGH);
    for (const Syscall *call = ROOT_SYSCALLS; call->names; call++) {
        FOR_EACH_NAME (name, call->names)
            add_call(filter, call, name, 0);
    }
    return filter;
}

scmp_filter_ctx open_filter(void)
{
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    for (const Syscall *call = SYSCALLS; call->names; call++)
        if (call->usual == WATCHED || call->kind == CALL_OPEN)
            add_rule(filter, SCMP_ACT_NOTIFY, call->names, 0, NULL);
    return filter;
}
