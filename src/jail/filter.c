#include "jail/filter.h"

#include "base/arena.h"

#include <assert.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filters.inc"

static int install(const struct sock_fprog *filter, unsigned long flags)
{
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
}

static void append(struct sock_fprog *joined, const struct sock_fprog *next)
{
    assert(next->len);
    memcpy(joined->filter + joined->len, next->filter, next->len * sizeof *next->filter);
    joined->len += next->len;
}

/* A filter's jumps are relative, so one can be put in front of another. */
static int install_for_jail(unsigned traits, bool has_extra_calls, unsigned long flags)
{
    struct sock_filter steps[3 * FILTER_STEPS_MAX];
    struct sock_fprog joined = {0, steps};
    if (traits & SERVES_ROOT)
        append(&joined, &ROOT_FILTERS[0]);
    if (has_extra_calls)
        append(&joined, &EXTRA_FILTERS[traits & EXTRA_FILTER_TRAITS]);
    append(&joined, &JAIL_FILTERS[traits % JAIL_FILTER_COUNT]);
    return install(&joined, flags);
}

bool enter_jail_filter(unsigned traits, bool has_extra_calls, int *listener, Error *error)
{
    /* Once the gate has a notification, no signal handler can make the call fail with EINTR. */
    *listener = install_for_jail(traits, has_extra_calls,
                                 SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    if (*listener < 0 && errno == EBUSY && traits & (SHARES_HOST | FORBIDS_NOTHING))
        return fail(error, "another seccomp listener is in place, and without namespaces the jail needs its own; run "
                           "outside the other sandbox");
    if (*listener >= 0 || (errno == EBUSY && install_for_jail(traits & SERVES_ROOT, has_extra_calls, 0) == 0))
        return true;
    return fail(error, "cannot install the seccomp filter (%m); use Linux 5.19 or later, built with seccomp");
}

bool enter_role_filter(RoleFilter role)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(&ROLE_FILTERS[role], 0) == 0;
}

const Syscall *syscall_numbered(int number, bool has_extra_calls)
{
    if ((unsigned)number >= COUNT_OF(SYSCALL_ROWS))
        return NULL;
    const Syscall *usual = SYSCALL_ROWS[number] ? &SYSCALLS[SYSCALL_ROWS[number] - 1] : NULL;
    /* An extra row does not repeat what the usual one says of a call's arguments. */
    if (!has_extra_calls || !EXTRA_SYSCALL_ROWS[number] || (usual && usual->kind != CALL_PLAIN))
        return usual;
    return &EXTRA_SYSCALLS[EXTRA_SYSCALL_ROWS[number] - 1];
}
