/* qemu-user has no seccomp. Only the tests' jailexec-unconfined links this in, in place of the checker's filter. */
#include "jail/filter.h"

#include <stdbool.h>

bool skip_role_filter(RoleFilter role);

bool skip_role_filter(RoleFilter role)
{
    return role == FILTER_CHECKER;
}

__attribute__((constructor)) static void announce(void)
{
    warn_user("this build is for tests: its checker is not confined");
}
