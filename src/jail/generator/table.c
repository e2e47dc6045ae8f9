#include "jail/generator/table.h"

#include "base/arena.h"

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void require(bool condition, const char *what)
{
    if (!condition) {
        (void)fprintf(stderr, "filter_generator: cannot handle %s\n", what);
        exit(EXIT_FAILURE);
    }
}

int number_of(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(NEW_CALLS); index++)
        if (strcmp(name, NEW_CALLS[index].name) == 0)
            return NEW_CALLS[index].number;
    int number = seccomp_syscall_resolve_name(name);
    require(number != __NR_SCMP_ERROR, name);
    return number;
}

bool take_name(const char **names, char name[NAME_BYTES_MAX])
{
    size_t length = strcspn(*names, " ");
    require(length < NAME_BYTES_MAX, *names);
    memcpy(name, *names, length);
    name[length] = '\0';
    *names += length + strspn(*names + length, " ");
    return length;
}

static bool is_skipped(const Syscall *call, unsigned traits)
{
    return call->usual == WATCHED && call->path && call->kind != CALL_EXEC &&
           traits & (call->source ? SKIPS_MOVES : SKIPS_FILES);
}

Treatment treatment_of(const Syscall *call, unsigned traits)
{
    if (is_skipped(call, traits))
        return ALLOWED;
    if (traits & SHARES_HOST && traits & HAS_OLD_LANDLOCK && call->shared_old)
        return call->shared_old;
    if (traits & HAS_OLD_LANDLOCK && call->old)
        return call->old;
    return traits & SHARES_HOST && call->shared ? call->shared : call->usual;
}

unsigned row_of(const Syscall *table, int number)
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
