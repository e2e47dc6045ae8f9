#include "jail/filter.h"

#include "base/arena.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filters.inc"

static int install(const struct sock_filter *instructions, size_t count, unsigned long flags)
{
    struct sock_fprog program = {(unsigned short)count, (struct sock_filter *)instructions};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

#define FILTER(steps)                                \
    {                                                \
        COUNT_OF(steps), (struct sock_filter *)steps \
    }

bool enter_jail_filter(FilterKind kind, int *listener, Error *error)
{
    static const struct sock_fprog filters[] = {FILTER(OWN_FILTER), FILTER(OWN_OLD_FILTER), FILTER(SHARED_FILTER),
                                                FILTER(SHARED_OLD_FILTER), FILTER(OPEN_FILTER)};
    /* Once the supervisor has a notification, no signal handler can make the call fail with EINTR. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    *listener = install(filters[kind].filter, filters[kind].len, flags);
    if (*listener < 0 && errno == EBUSY && kind >= FILTER_SHARED)
        return fail(error, "another seccomp listener is in place, and without namespaces the jail needs its own; run "
                           "outside the other sandbox");
    if (*listener >= 0 || (errno == EBUSY && install(UNWATCHED_FILTER, COUNT_OF(UNWATCHED_FILTER), 0) == 0))
        return true;
    return fail(error, "cannot install the seccomp filter (%m); use Linux 5.19 or later, built with seccomp");
}

bool enter_parser_filter(void)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(PARSER_FILTER, COUNT_OF(PARSER_FILTER), 0) == 0;
}
