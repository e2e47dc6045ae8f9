#include "session/live/slot.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DYING_MILLISECONDS = 30 * 1000 };

static const JailOperations OF_A_SESSION = {0};

void slot_prepare(Slot *slot, const Session *session, const Link *link, Watching watching)
{
    const Jail *whole = &session->run->jail;
    Jail *jail = &slot->jail;
    SCOPED_FD reapers = -1;
    SCOPED_FD gates = -1;
    slot_close(slot);
    slot->watching = watching;
    jail->operations = &OF_A_SESSION;
    jail->gate.channel = (Channel){-1, whole->gate.channel.limit, whole->gate.channel.patience};
    jail->init = (Channel){-1, whole->init.limit, whole->init.patience};
    jail->last_process = whole->last_process;
    jail->is_gate_ready = jail->is_empty = true;
    jail->host = whole->host;
    jail->cgroup = whole->cgroup;
    jail->handles[HANDLE_ROOT] = whole->handles[HANDLE_ROOT];
    jail->handles[HANDLE_SCRATCH] = whole->handles[HANDLE_SCRATCH];
    jail->landlock_version = whole->landlock_version;
    if (channel_pair(&jail->init.socket, &reapers) && channel_pair(&jail->gate.channel.socket, &gates))
        link_tell(link, (News){NEWS_ADMIT, {reapers, gates}, (int)watching});
}

/* A reaper says nothing more before its command, so one that is readable has gone. */
static bool await_reaper(Slot *slot, Error *error)
{
    if (slot->jail.gate.channel.socket < 0)
        return fail_errno(error, "cannot make the command's sockets");
    errno = EPIPE;
    return jail_await_reaper(&slot->jail, &slot->reaper, error) &&
           (!channel_has_message(&slot->jail.init, 0) || role_lost("command's reaper", error));
}

bool slot_take(Slot *slot, const Session *session, const Link *link, Watching watching, Error *error)
{
    if (slot->jail.operations && !slot->reaper && slot->watching == watching && await_reaper(slot, error))
        return true;
    slot_prepare(slot, session, link, watching);
    return await_reaper(slot, error);
}

/* Returns the payload's end. With namespaces, the path leads to the jail's own set of terminals. */
static int open_terminal(Jail *jail)
{
    enum { FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC };
    int *master = &jail->handles[HANDLE_TERMINAL];
    *master = open_resolving(jail->handles[HANDLE_ROOT], "dev/ptmx", FLAGS | O_NONBLOCK, RESOLVE_IN_ROOT);
    SCOPED_FD terminal = *master >= 0 && unlockpt(*master) == 0 ? ioctl(*master, TIOCGPTPEER, FLAGS) : -1;
    return terminal >= 0 && (!jail->host.is_root || fchown(terminal, jail->host.uid, jail->host.gid) == 0) &&
                   ioctl(*master, TIOCSWINSZ, &(struct winsize){USUAL_ROWS, USUAL_COLUMNS}) == 0
               ? fd_take(&terminal)
               : -1;
}

bool slot_run(Slot *slot, Command command, Piping piping, Error *error)
{
    Jail *jail = &slot->jail;
    if (piping != NO_PIPES)
        return jail_run(jail, command, piping, error);
    SCOPED_FD terminal = open_terminal(jail);
    if (terminal < 0)
        return fail_errno(error, "cannot make the command's terminal");
    command.has_terminal = true;
    command.streams[0] = command.streams[1] = command.streams[2] = terminal;
    return jail_run(jail, command, NO_PIPES, error) && jail_use_terminal(jail, error);
}

bool slot_keep_streams(Slot *slot, Error *error)
{
    for (size_t stream = 0; stream < COUNT_OF(slot->pipes); stream++)
        if ((slot->pipes[stream] = open(fd_path(slot->jail.streams[stream]).path, O_PATH | O_CLOEXEC)) < 0)
            return fail_errno(error, "cannot keep the interpreter's pipes");
    return true;
}

static int reopen(const Slot *slot, size_t stream, int access)
{
    return open(fd_path(slot->pipes[stream]).path, access | O_NONBLOCK | O_CLOEXEC);
}

/* Only what is there now, as a thread may go on writing. */
static bool discard(const Slot *slot, size_t stream, int known)
{
    char unread[4096];
    int left = 0;
    if (ioctl(known, FIONREAD, &left) != 0)
        return false;
    SCOPED_FD pipe = left ? reopen(slot, stream, O_RDONLY) : -1;
    for (ssize_t count = 1; left > 0 && count > 0; left -= (int)count)
        count = read(pipe, unread, sizeof unread);
    return !left || pipe >= 0;
}

/* What one cell has left unread, or has written after its reader left, is not the next one's. */
bool slot_renew_streams(Slot *slot, Error *error)
{
    int *streams = slot->jail.streams;
    bool is_renewed =
        discard(slot, 0, slot->jail.unread) && (streams[0] >= 0 || (streams[0] = reopen(slot, 0, O_WRONLY)) >= 0);
    for (size_t stream = 1; is_renewed && stream < COUNT_OF(slot->pipes); stream++)
        is_renewed = streams[stream] >= 0 || ((streams[stream] = reopen(slot, stream, O_RDONLY)) >= 0 &&
                                              discard(slot, stream, streams[stream]));
    return is_renewed || fail_errno(error, "cannot open the interpreter's pipes again");
}

/* The listener hangs up when no process has the filter any more. */
bool slot_kill(Slot *slot, const Link *link)
{
    struct pollfd listener = {slot->jail.handles[HANDLE_LISTENER]};
    link_tell(link, (News){NEWS_KILL, .number = slot->reaper});
    slot->jail.is_empty = true;
    return TEMP_FAILURE_RETRY(poll(&listener, 1, DYING_MILLISECONDS)) > 0;
}

/* The reaper and the gate's thread end with their channels, and init kills what is left. */
void slot_close(Slot *slot)
{
    Jail *jail = &slot->jail;
    jail->handles[HANDLE_ROOT] = jail->handles[HANDLE_SCRATCH] = -1;
    jail->cgroup = (Cgroup){0};
    jail_close(jail);
    for (size_t stream = 0; stream < COUNT_OF(slot->pipes); stream++)
        fd_close(&slot->pipes[stream]);
    *slot = NO_SLOT;
}
