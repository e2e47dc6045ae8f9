#include "jail/filter.h"

#include "base/arena.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filters.inc"

static int install(const struct sock_fprog *filter, unsigned long flags)
{
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
}

bool enter_jail_filter(unsigned traits, int *listener, Error *error)
{
    /* Once the gate has a notification, no signal handler can make the call fail with EINTR. */
    *listener =
        install(&JAIL_FILTERS[traits], SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    if (*listener < 0 && errno == EBUSY && traits & (SHARES_HOST | FORBIDS_NOTHING))
        return fail(error, "another seccomp listener is in place, and without namespaces the jail needs its own; run "
                           "outside the other sandbox");
    if (*listener >= 0 || (errno == EBUSY && install(&JAIL_FILTERS[0], 0) == 0))
        return true;
    return fail(error, "cannot install the seccomp filter (%m); use Linux 5.19 or later, built with seccomp");
}

bool enter_role_filter(RoleFilter role)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(&ROLE_FILTERS[role], 0) == 0;
}

const Syscall *syscall_numbered(int number)
{
    unsigned row = (unsigned)number < COUNT_OF(SYSCALL_ROWS) ? SYSCALL_ROWS[number] : 0;
    return row ? &SYSCALLS[row - 1] : NULL;
}
