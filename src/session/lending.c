#include "session/lending.h"

#include "base/fd.h"
#include "base/path.h"
#include "session/live/place.h"
#include "store/view.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

static bool find_socket(Arena *arena, const Prepared *prepared, const char *given, LentSocket *lent, Error *error)
{
    const char *path =
        starts_with(given, "~/") ? arena_format(arena, "%s%s", prepared->context.home, given + 1) : given;
    const char *here = *path == '/' ? "/" : path_real(arena, ".");
    if (*path == '@')
        return fail(error, "an abstract socket has no path, and cannot be lent");
    if (!here || access(path, W_OK) != 0)
        return fail(error, "%m");
    Resolved found = view_resolve(&HOST_VIEW, arena, here, path);
    if (!found.is_whole || !S_ISSOCK(found.status.st_mode))
        return fail(error, S_ISDIR(found.status.st_mode) ? "it is a folder; name the socket in it"
                                                         : "it is not a Unix socket");
    if (is_session_socket(arena, found.path))
        return fail(error, "it is the socket of a session of jailexec, which would obey the payload as it does you");
    FOR_EACH (link, found.links)
        if (path_within_any(*link, prepared->ever_writable))
            return fail(error, "a payload could have made the link %s, which leads to %s; name the socket itself",
                        *link, found.path);
    *lent = (LentSocket){path_resolve(arena, here, path), found.path, found.status.st_dev, found.status.st_ino,
                         path_within_any(found.path, prepared->ever_writable)};
    return true;
}

bool find_lent_sockets(Arena *arena, Prepared *prepared, Error *error)
{
    FOR_EACH (given, prepared->policy.lent_sockets) {
        LentSocket lent;
        if (!find_socket(arena, prepared, *given, &lent, error))
            return fail(error, "cannot use --lend-socket %s: %s", *given, error->message);
        LIST_ADD(arena, &prepared->lent_sockets, lent);
    }
    return true;
}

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
