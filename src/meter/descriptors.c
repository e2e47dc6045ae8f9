#include "meter/descriptors.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

/* What cannot be looked into counts as full, by the kernel's default sizes. An empty one still has its inode. */
#define UNSEEN_BUFFER (64 * KIB)
#define UNSEEN_UNIX_SOCKET (256 * KIB)
#define EMPTY_BUFFER (2 * KIB)
/* Honest threads share their descriptors. This price bounds how long the others can make a survey. */
#define THREADS_OWN_DESCRIPTOR (4 * KIB)

typedef struct {
    Holdings found;
    const Patience *patience;
    uint64_t enough;
    uint64_t unix_sockets;
    bool is_given_up;
} Surveyor;

const char *file_key(Arena *arena, dev_t device, uintmax_t inode)
{
    return arena_format(arena, "%02x:%02x %ju", major(device), minor(device), inode);
}

/* One byte can keep a whole page in each of its slots. */
static uint64_t pipe_bytes(int pipe)
{
    int unread = 0;
    int capacity = pipe >= 0 && ioctl(pipe, FIONREAD, &unread) == 0 ? fcntl(pipe, F_GETPIPE_SZ) : -1;
    return capacity < 0 ? UNSEEN_BUFFER : MIN((uint64_t)capacity, (uint64_t)unread * (uint64_t)getpagesize());
}

static uint64_t socket_bytes(Surveyor *surveyor, int socket, const char *path)
{
    char protocol[32] = "";
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    bool is_unix =
        getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 && starts_with(protocol, "UNIX");
    surveyor->unix_sockets += is_unix;
    if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory}) != 0)
        return is_unix ? UNSEEN_UNIX_SOCKET : UNSEEN_BUFFER;
    /* Between Unix sockets the sender pays, even after it is closed. Then it can be seen only from here. */
    int from_closed_peer = 0;
    struct pollfd end = {socket, 0};
    if (is_unix && poll(&end, 1, 0) == 1 && ioctl(socket, FIONREAD, &from_closed_peer) == 0)
        surveyor->unix_sockets++;
    return (uint64_t)memory[SK_MEMINFO_RMEM_ALLOC] + (uint64_t)from_closed_peer +
           MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
}

static void add_descriptor(Surveyor *surveyor, int process, int table, const char *folder, const char *fd)
{
    Holdings *found = &surveyor->found;
    SCOPED_ARENA scratch = {0};
    struct stat status;
    if (fstatat(table, fd, &status, 0) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || (S_ISREG(status.st_mode) && !status.st_nlink)) ||
        map_get(&found->files, file_key(&scratch, status.st_dev, status.st_ino)))
        return;
    char *path = arena_format(&found->arena, "%s/%s", folder, fd);
    map_put(&found->arena, &found->files, file_key(&found->arena, status.st_dev, status.st_ino), path);
    if (S_ISREG(status.st_mode)) {
        const char *name = read_link(&scratch, table, fd);
        if (name)
            *(starts_with(name, "/memfd:") ? &found->in_memory : &found->in_scratch) +=
                (uint64_t)status.st_blocks * S_BLKSIZE;
        return;
    }
    int copy = process < 0 ? -1 : pidfd_getfd(process, (int)strtol(fd, NULL, 10), 0);
    found->in_memory +=
        EMPTY_BUFFER + (S_ISFIFO(status.st_mode) ? pipe_bytes(copy) : socket_bytes(surveyor, copy, path));
    close_foreign(&copy);
}

static void add_table(Surveyor *surveyor, pid_t thread, uint64_t price)
{
    const char *folder = arena_format(&surveyor->found.arena, "/proc/%d/fd", thread);
    SCOPED_FD process = pidfd_open(thread, 0);
    SCOPED_FOLDER *table = opendir(folder);
    for (const struct dirent *entry; table && !surveyor->is_given_up && (entry = folder_next(table));) {
        add_descriptor(surveyor, process, dirfd(table), folder, entry->d_name);
        surveyor->found.in_memory += price;
        surveyor->is_given_up = surveyor->found.in_memory > surveyor->enough ||
                                !surveyor->patience->keep_waiting(surveyor->patience->context);
    }
}

/* A thread can have descriptors of its own, and has all of them once the first has exited. */
static void add_process(Surveyor *surveyor, pid_t process)
{
    SCOPED_ARENA scratch = {0};
    StringList threads = folder_names(&scratch, arena_format(&scratch, "/proc/%d/task", process));
    pid_t previous = process;
    add_table(surveyor, process, 0);
    FOR_EACH (name, threads) {
        pid_t thread = (pid_t)strtol(*name, NULL, 10);
        long differs = thread == process ? 0 : syscall(SYS_kcmp, previous, thread, KCMP_FILES, 0, 0);
        /* Where a container forbids asking, one more thread stands for all. */
        if (differs <= 0 && (!differs || previous != process))
            continue;
        add_table(surveyor, thread, previous == process ? 0 : THREADS_OWN_DESCRIPTOR);
        previous = thread;
    }
}

/* The jail's own network counts also those that wait to be accepted, or that travel in a message. */
static uint64_t all_unix_sockets(const Jail *jail)
{
    enum { COUNT_COLUMN = 2 };
    SCOPED_ARENA scratch = {0};
    Text rest;
    uint64_t count = 0;
    if (jail->isolation != ISOLATION_NAMESPACES ||
        !read_file(&scratch, jail->handles[HANDLE_PROCESSES], "1/net/protocols", MIB, &rest))
        return 0;
    while (rest.length) {
        Text line = text_take_line(&rest);
        StringList columns = list_split(&scratch, text_starts_with(line, "UNIX") ? text_copy(&scratch, line) : "", " ");
        count += columns.count > COUNT_COLUMN ? strtoull(columns.items[COUNT_COLUMN], NULL, 10) : 0;
    }
    return count;
}

Holdings survey_holdings(const Jail *jail, uint64_t enough, const Patience *patience)
{
    Surveyor surveyor = {.patience = patience, .enough = enough};
    uint64_t before = all_unix_sockets(jail);
    surveyor.found.members = list_members(&surveyor.found.arena, jail);
    FOR_EACH (member, surveyor.found.members)
        add_process(&surveyor, *member);
    /* Those that came or went meanwhile are not hidden. */
    uint64_t after = before > surveyor.unix_sockets ? all_unix_sockets(jail) : 0;
    if (after > surveyor.unix_sockets)
        surveyor.found.guessed = (MIN(before, after) - surveyor.unix_sockets) * UNSEEN_UNIX_SOCKET;
    return surveyor.found;
}
