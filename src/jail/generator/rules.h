/* The kinds of rule that the filters are made of. A rule that libseccomp refuses fails the build. */
#pragma once

#include <sched.h>
#include <seccomp.h>

enum {
    NEW_NAMESPACES =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP,
};

/* Values of an argument's low 16 bits. */
typedef struct {
    const char *call;
    unsigned argument;
    const uint32_t *values;
    size_t count;
} Exceptions;

scmp_filter_ctx new_filter(uint32_t otherwise);

struct scmp_arg_cmp has_bits(unsigned argument, uint32_t mask, uint32_t bits);
struct scmp_arg_cmp is(unsigned argument, uint32_t value);

void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name, unsigned count,
              const struct scmp_arg_cmp *conditions);
void allow_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition);
void refuse_if(scmp_filter_ctx filter, const char *name, int error, struct scmp_arg_cmp condition);
/* Call it with a mask and a prefix of 0. */
void allow_all_but(scmp_filter_ctx filter, Exceptions exceptions, uint32_t mask, uint32_t prefix);

void add_socket_rule(scmp_filter_ctx filter, uint32_t action, const char *name, uint32_t family, uint32_t type,
                     uint32_t protocol);
void add_internet_rules(scmp_filter_ctx filter, uint32_t family, unsigned traits);
