#include "jail/generator/manual.h"

#include "jail/generator/table.h"

#include <stdio.h>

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

void print_manual(void)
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
