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

bool enter_jail_filter(int *listener, Error *error)
{
    /* Once the supervisor has a notification, no signal handler can make the call fail with EINTR. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    *listener = install(WATCHED_FILTER, COUNT_OF(WATCHED_FILTER), flags);
    if (*listener >= 0 || (errno == EBUSY && install(UNWATCHED_FILTER, COUNT_OF(UNWATCHED_FILTER), 0) == 0))
        return true;
    return fail(error, "cannot install the seccomp filter (%m); use Linux 5.19 or later, built with seccomp");
}

bool enter_parser_filter(void)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(PARSER_FILTER, COUNT_OF(PARSER_FILTER), 0) == 0;
}
