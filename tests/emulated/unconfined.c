/* qemu-user has no seccomp. Only the tests' jailexec-unconfined links this in, in place of the checker's filter. */
#include "base/error.h"

#include <stdbool.h>

bool skip_parser_filter(void);

bool skip_parser_filter(void)
{
    return true;
}

__attribute__((constructor)) static void announce(void)
{
    warn_user("this build is for tests: its checker is not confined");
}
