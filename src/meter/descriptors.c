#include "meter/descriptors.h"

#include "base/fd.h"
#include "meter/buffers.h"
#include "meter/unix_sockets.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

/* An empty pipe or socket still has its inode. */
#define EMPTY_BUFFER (2 * KIB)
/*
 * Threads normally share one descriptor table. Each descriptor in a table of a thread's own is charged this much, so
 * that a payload cannot make the count slow for free.
 */
#define THREADS_OWN_DESCRIPTOR (4 * KIB)

enum { BUFFERS_AT_ONCE = 128 };

typedef struct {
    const Subject *subject;
    Descriptors found;
    HeldSockets held;
    bool is_given_up;
    Buffer waiting[BUFFERS_AT_ONCE]; /* of the table that is being read */
    size_t waiting_count;
} Counter;

const char *file_key(Arena *arena, dev_t device, uintmax_t inode)
{
    return arena_format(arena, "%02x:%02x %ju", major(device), minor(device), inode);
}

static void add_waiting_buffers(Counter *counter, pid_t thread)
{
    measure_buffers(thread, counter->waiting, counter->waiting_count);
    for (const Buffer *buffer = counter->waiting; buffer < counter->waiting + counter->waiting_count; buffer++) {
        if (buffer->is_closed)
            continue;
        counter->found.in_memory += EMPTY_BUFFER + buffer->bytes;
        counter->held.closed_peers += buffer->has_closed_peer;
    }
    counter->waiting_count = 0;
}

static BufferKind socket_kind(const char *path)
{
    char protocol[32] = "";
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 && starts_with(protocol, "UNIX")
               ? BUFFER_UNIX_SOCKET
               : BUFFER_SOCKET;
}

static void add_descriptor(Counter *counter, int table, const char *folder, const char *fd)
{
    Descriptors *found = &counter->found;
    SCOPED_ARENA scratch = {0};
    struct stat status;
    if (fstatat(table, fd, &status, 0) != 0)
        return;
    bool counts_memory = !counter->subject->setup->has_cgroup;
    bool is_deleted = S_ISREG(status.st_mode) && !status.st_nlink;
    if (!(is_deleted || (counts_memory && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))) ||
        map_get(&found->files, file_key(&scratch, status.st_dev, status.st_ino)))
        return;
    const char *name = is_deleted ? read_link(&scratch, table, fd) : "";
    if (!name || (!counts_memory && starts_with(name, "/memfd:")))
        return;
    char *path = arena_format(&found->arena, "%s/%s", folder, fd);
    map_put(&found->arena, &found->files, file_key(&found->arena, status.st_dev, status.st_ino), path);
    if (S_ISSOCK(status.st_mode))
        map_put(&found->arena, &counter->held.by_inode, arena_format(&found->arena, "%ju", (uintmax_t)status.st_ino),
                path);
    if (is_deleted)
        *(starts_with(name, "/memfd:") ? &found->in_memory : &found->in_scratch) +=
            (uint64_t)status.st_blocks * S_BLKSIZE;
    else
        counter->waiting[counter->waiting_count++] =
            (Buffer){(int)strtol(fd, NULL, 10), S_ISFIFO(status.st_mode) ? BUFFER_PIPE : socket_kind(path)};
}

static void add_table(Counter *counter, pid_t thread, uint64_t price)
{
    const Subject *subject = counter->subject;
    const char *folder = arena_format(&counter->found.arena, "%d/fd", thread);
    SCOPED_FOLDER *table = opendir(folder);
    for (const struct dirent *entry; table && !counter->is_given_up && (entry = folder_next(table));) {
        add_descriptor(counter, dirfd(table), folder, entry->d_name);
        if (counter->waiting_count == BUFFERS_AT_ONCE)
            add_waiting_buffers(counter, thread);
        counter->found.in_memory += price;
        counter->is_given_up =
            counter->found.in_memory > subject->setup->limits.memory || !subject->may_go_on(subject->context);
    }
    add_waiting_buffers(counter, thread);
}

/* A thread can have descriptors of its own, and has all of them once the first has exited. */
static void add_process(Counter *counter, pid_t process)
{
    SCOPED_ARENA scratch = {0};
    StringList threads = folder_names(&scratch, arena_format(&scratch, "%d/task", process));
    pid_t previous = process;
    add_table(counter, process, 0);
    FOR_EACH (name, threads) {
        pid_t thread = (pid_t)strtol(*name, NULL, 10);
        long differs = thread == process ? 0 : syscall(SYS_kcmp, previous, thread, KCMP_FILES, 0, 0);
        /* Where a container forbids kcmp, only one more thread's table is read. */
        if (differs <= 0 && (!differs || previous != process))
            continue;
        add_table(counter, thread, previous == process ? 0 : THREADS_OWN_DESCRIPTOR);
        previous = thread;
    }
}

Descriptors count_descriptors(const Subject *subject)
{
    SCOPED_ARENA arena = {0};
    Counter counter = {subject};
    SocketCensus before = subject->setup->has_cgroup ? (SocketCensus){0} : take_census(&arena, &subject->members);
    counter.found.members = list_members(&counter.found.arena, &subject->members);
    FOR_EACH (member, counter.found.members)
        add_process(&counter, *member);
    counter.found.guessed = count_unheld_sockets(&subject->members, &before, &counter.held) * UNSEEN_UNIX_SOCKET;
    return counter.found;
}
