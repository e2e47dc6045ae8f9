#include "session/lending.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

static void do_nothing(int signal)
{
    (void)signal;
}

/*
 * A server with a full backlog must not block the front. The payload can change the socket's flags and timeouts at any
 * moment, so only a signal is sure to end the wait. The timer repeats, in case it first fires before connect.
 */
static int connect_until_alarm(int socket, const struct sockaddr_un *address)
{
    static const struct itimerval brief = {{.tv_usec = 10000}, {.tv_usec = 10000}};
    struct sigaction earlier;
    sigset_t alarm;
    sigset_t mask;
    if (sigemptyset(&alarm) != 0 || sigaddset(&alarm, SIGALRM) != 0 ||
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, &earlier) != 0 ||
        sigprocmask(SIG_UNBLOCK, &alarm, &mask) != 0 || setitimer(ITIMER_REAL, &brief, NULL) != 0)
        return errno;
    int cause = connect(socket, (const struct sockaddr *)address, sizeof *address) == 0 ? 0 : errno;
    return setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0 && sigprocmask(SIG_SETMASK, &mask, NULL) == 0 &&
                   sigaction(SIGALRM, &earlier, NULL) == 0
               ? cause
               : errno;
}

int connect_to_lent(const LentSocket *lent, int socket)
{
    struct stat status;
    struct sockaddr_un address = {AF_UNIX};
    /*
     * The socket is opened each time, because a server that restarts creates a new one. The path was resolved at the
     * start, so any link in it has been put there since, and is refused.
     */
    SCOPED_FD file = open_resolving(AT_FDCWD, lent->path, O_PATH, RESOLVE_NO_SYMLINKS);
    if (file < 0 || fstat(file, &status) != 0)
        return errno == ELOOP ? ESTALE : errno;
    if (lent->is_pinned && (status.st_dev != lent->device || status.st_ino != lent->inode))
        return ESTALE;
    FdPath by_descriptor = fd_path(file);
    memcpy(address.sun_path, by_descriptor.path, sizeof by_descriptor.path);
    return connect_until_alarm(socket, &address);
}
