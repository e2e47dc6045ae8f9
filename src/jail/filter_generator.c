/* Runs at build time, and prints the seccomp filters as C. Compiling them at each start would cost milliseconds. */
#include "base/arena.h"
#include "jail/filter_calls.h"
#include "jail/mode_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { IS_WATCHED = 1, SHARES_HOST = 2, HAS_OLD_LANDLOCK = 4 };

enum {
    NEW_NAMESPACES =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP,

    LAST_COMMON_SYSCALL = 511,
};

static void require(bool condition, const char *what)
{
    if (!condition) {
        (void)fprintf(stderr, "filter_generator: cannot handle %s\n", what);
        exit(EXIT_FAILURE);
    }
}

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
    int number = seccomp_syscall_resolve_name(name);
    require(number < 0 || seccomp_rule_add_array(filter, action, number, count, conditions) == 0, name);
}

static void allow_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition)
{
    add_rule(filter, SCMP_ACT_ALLOW, name, 1, &condition);
}

static bool is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

/* Whether the filter has rules of its own for a call that the others allow outright. */
static bool is_restricted(const char *name, unsigned traits)
{
    return (traits & SHARES_HOST &&
            (is_among(name, ON_OTHERS) || is_among(name, SHARED_ABSENT) || is_among(name, EXTENDED_ATTRIBUTES))) ||
           (traits & SHARES_HOST && traits & HAS_OLD_LANDLOCK && is_among(name, SIGNALLING)) ||
           (traits & HAS_OLD_LANDLOCK && is_among(name, "bind"));
}

static void add_all(scmp_filter_ctx filter, uint32_t action, const char *names, unsigned traits)
{
    char *copy = strdup(names);
    require(copy, "memory");
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (!is_restricted(name, traits))
            add_rule(filter, action, name, 0, NULL);
    free(copy);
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

/* The type's other bits are flags. */
static void add_socket_rule(scmp_filter_ctx filter, uint32_t action, const char *name, uint32_t family, uint32_t type,
                            uint32_t protocol)
{
    enum { TYPE_BITS = 0xF };
    add_rule(filter, action, name, 3,
             (struct scmp_arg_cmp[]){is(0, family), has_bits(1, TYPE_BITS, type), is(2, protocol)});
}

/* A datagram names its own destination, in memory, where no filter can look. */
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
 * With protocol 0 the type picks the protocol, and some types pick SCTP, DCCP or a packet socket. So every rule names
 * both. On a shared host the supervisor makes the TCP sockets.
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
    add_unix_rules(filter, "socketpair", traits);
    add_internet_rules(filter, AF_INET, traits);
    add_internet_rules(filter, AF_INET6, traits);
    add_rule(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), "socket", 1, (struct scmp_arg_cmp[]){is(0, AF_NETLINK)});
}

/* TCP Fast Open would connect without connect. On EOPNOTSUPP clients do it the ordinary way. */
static void add_sending_rule(scmp_filter_ctx filter, const char *name, unsigned flags)
{
    allow_if(filter, name, has_bits(flags, MSG_FASTOPEN, 0));
    add_rule(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), name, 1,
             (struct scmp_arg_cmp[]){has_bits(flags, MSG_FASTOPEN, MSG_FASTOPEN)});
}

static void add_mode_rules(scmp_filter_ctx filter, bool is_watched)
{
    for (size_t index = 0; index < COUNT_OF(MODE_CALLS); index++) {
        if (!is_watched || strcmp(MODE_CALLS[index].name, "fchmod") == 0)
            allow_if(filter, MODE_CALLS[index].name, has_bits(MODE_CALLS[index].mode, S_ISUID | S_ISGID, 0));
        if (MODE_CALLS[index].flags)
            allow_if(filter, MODE_CALLS[index].name,
                     has_bits(MODE_CALLS[index].flags, CREATES_FILE | (is_watched ? O_ACCMODE | O_TRUNC : 0), 0));
    }
}

/* With SO_REUSEPORT the payload could take the connections of a server of the same user. */
static void add_rules_on_shared_host(scmp_filter_ctx filter, unsigned traits)
{
    add_all(filter, SCMP_ACT_ERRNO(ENOSYS), SHARED_ABSENT, 0);
    add_all(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), EXTENDED_ATTRIBUTES, 0);
    allow_all_but(filter, (Exceptions){"setsockopt", 2, (uint32_t[]){SO_REUSEPORT}, 1}, 0, 0);
    if (traits & HAS_OLD_LANDLOCK)
        add_all(filter, SCMP_ACT_ERRNO(ENOSYS), "pidfd_open pidfd_send_signal", 0);
}

/* A lease would stall whoever opens the file next, the supervisor included. An owner gets SIGIO. */
static void add_fcntl_rules(scmp_filter_ctx filter, unsigned traits)
{
    static const uint32_t commands[] = {F_SETLEASE, F_SETOWN, F_SETOWN_EX};
    bool guards_owner = traits & SHARES_HOST && traits & HAS_OLD_LANDLOCK;
    allow_all_but(filter, (Exceptions){"fcntl", 1, commands, guards_owner ? COUNT_OF(commands) : 1}, 0, 0);
    add_rule(filter, SCMP_ACT_ERRNO(EINVAL), "fcntl", 1, (struct scmp_arg_cmp[]){has_bits(1, UINT16_MAX, F_SETLEASE)});
}

/* The kernel refuses a second listener only while the first is open. With its own, a payload could allow itself
 * anything. */
static void add_seccomp_rules(scmp_filter_ctx filter)
{
    enum { LISTENS = SECCOMP_FILTER_FLAG_NEW_LISTENER };
    allow_if(filter, "seccomp", has_bits(1, LISTENS, 0));
    add_rule(filter, SCMP_ACT_ERRNO(EBUSY), "seccomp", 1, (struct scmp_arg_cmp[]){has_bits(1, LISTENS, LISTENS)});
}

static void add_conditional_rules(scmp_filter_ctx filter, unsigned traits)
{
    add_seccomp_rules(filter);
    allow_if(filter, "clone", has_bits(0, NEW_NAMESPACES, 0));
    allow_if(filter, "unshare", has_bits(0, NEW_NAMESPACES | CLONE_NEWTIME, 0));
    /* fallocate takes space faster than it can be measured, and its other modes ignore the limit for a file. Another
     * process's limits could be init's. */
    if (!(traits & IS_WATCHED))
        allow_if(filter, "fallocate", is(1, 0));
    allow_if(filter, "fallocate", is(1, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE));
    allow_if(filter, "prlimit64", is(0, 0));
    allow_if(filter, "personality", is(0, 0));
    allow_if(filter, "personality", is(0, UINT32_MAX));
    allow_all_but(filter,
                  (Exceptions){"ioctl", 1, FORBIDDEN_IOCTLS,
                               traits & SHARES_HOST ? COUNT_OF(FORBIDDEN_IOCTLS) : ALWAYS_FORBIDDEN_IOCTLS},
                  0, 0);
    add_fcntl_rules(filter, traits);
    add_socket_rules(filter, traits);
    add_sending_rule(filter, "sendto", 3);
    add_sending_rule(filter, "sendmsg", 2);
    add_sending_rule(filter, "sendmmsg", 3);
    if (traits & SHARES_HOST)
        add_rules_on_shared_host(filter, traits);
    else
        add_mode_rules(filter, traits & IS_WATCHED);
}

static scmp_filter_ctx new_filter(uint32_t otherwise)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    require(filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, otherwise) == 0, "a new filter");
    return filter;
}

static scmp_filter_ctx jail_filter(unsigned traits)
{
    scmp_filter_ctx filter = new_filter(traits & IS_WATCHED ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM));
    require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0, "a binary tree");
    add_all(filter, SCMP_ACT_ALLOW, ALLOWED, traits);
    add_all(filter, SCMP_ACT_ERRNO(ENOSYS), ABSENT, 0);
    add_all(filter, SCMP_ACT_ERRNO(0), IGNORED, 0);
    add_conditional_rules(filter, traits);
    if (traits & IS_WATCHED)
        return filter;

    add_all(filter, SCMP_ACT_ALLOW, WATCHED, 0);
    add_all(filter, SCMP_ACT_ALLOW, "connect", 0);
    /* Calls that are newer than libseccomp get ENOSYS, as the supervisor would answer. */
    for (int number = seccomp_syscall_resolve_name("clone3"); number <= LAST_COMMON_SYSCALL; number++) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        require(name || seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), number, 0) == 0, "a newer call");
        free(name);
    }
    return filter;
}

static void print_filter(const char *name, scmp_filter_ctx filter)
{
    FILE *compiled = tmpfile();
    require(compiled && seccomp_export_bpf(filter, fileno(compiled)) == 0 && fseek(compiled, 0, SEEK_SET) == 0, name);
    printf("static const struct sock_filter %s[] = {\n", name);
    for (struct sock_filter step; fread(&step, sizeof step, 1, compiled) == 1;)
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    printf("};\n");
    require(!ferror(compiled) && fclose(compiled) == 0, name);
    seccomp_release(filter);
}

int main(void)
{
    /* The filters are for the kernels that the binary will meet, not for the one that builds it. */
    require(seccomp_api_set(6) == 0, "the API level");
    print_filter("OWN_FILTER", jail_filter(IS_WATCHED));
    print_filter("OWN_OLD_FILTER", jail_filter(IS_WATCHED | HAS_OLD_LANDLOCK));
    print_filter("SHARED_FILTER", jail_filter(IS_WATCHED | SHARES_HOST));
    print_filter("SHARED_OLD_FILTER", jail_filter(IS_WATCHED | SHARES_HOST | HAS_OLD_LANDLOCK));
    print_filter("UNWATCHED_FILTER", jail_filter(0));
    scmp_filter_ctx open = new_filter(SCMP_ACT_ALLOW);
    add_all(open, SCMP_ACT_NOTIFY, WATCHED, 0);
    add_all(open, SCMP_ACT_NOTIFY, "open openat creat", 0);
    print_filter("OPEN_FILTER", open);
    scmp_filter_ctx parser = new_filter(SCMP_ACT_KILL_PROCESS);
    add_all(parser, SCMP_ACT_ALLOW, PARSER, 0);
    print_filter("PARSER_FILTER", parser);
    require(fflush(stdout) == 0, "the output");
    return EXIT_SUCCESS;
}
