#include "jail/generator/rules.h"

#include "jail/generator/table.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

scmp_filter_ctx new_filter(uint32_t otherwise)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    require(filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, otherwise) == 0, "a new filter");
    /* At installation the kernel runs a filter once for every system call, so a tree installs faster than a chain. */
    require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0, "a binary tree");
    return filter;
}

/* Arguments are ints, so only their low 32 bits reach the kernel's code. */
struct scmp_arg_cmp has_bits(unsigned argument, uint32_t mask, uint32_t bits)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, bits};
}

struct scmp_arg_cmp is(unsigned argument, uint32_t value)
{
    return has_bits(argument, UINT32_MAX, value);
}

void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name, unsigned count,
              const struct scmp_arg_cmp *conditions)
{
    int number = number_of(name);
    require(number < 0 || seccomp_rule_add_array(filter, action, number, count, conditions) == 0, name);
}

void allow_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition)
{
    add_rule(filter, SCMP_ACT_ALLOW, name, 1, &condition);
}

void refuse_if(scmp_filter_ctx filter, const char *name, int error, struct scmp_arg_cmp condition)
{
    add_rule(filter, SCMP_ACT_ERRNO((unsigned)error), name, 1, &condition);
}

/* libseccomp cannot say "none of these", so allow each prefix of bits that no exception starts with. */
void allow_all_but(scmp_filter_ctx filter, Exceptions exceptions, uint32_t mask, uint32_t prefix)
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
void add_socket_rule(scmp_filter_ctx filter, uint32_t action, const char *name, uint32_t family, uint32_t type,
                     uint32_t protocol)
{
    enum { TYPE_BITS = 0xF };
    add_rule(filter, action, name, 3,
             (struct scmp_arg_cmp[]){is(0, family), has_bits(1, TYPE_BITS, type), is(2, protocol)});
}

/*
 * With protocol 0 the socket's type picks the protocol, and some types pick SCTP, DCCP or a packet socket. So every
 * rule names both the type and the protocol. Without namespaces, the gate creates the TCP sockets.
 */
void add_internet_rules(scmp_filter_ctx filter, uint32_t family, unsigned traits)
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
