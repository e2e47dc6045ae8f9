#include "meter/buffers.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <unistd.h>

typedef struct {
    int process;
    Buffer *buffers;
    size_t count;
} Batch;

/* One byte can keep a whole page in each of its slots. */
static void measure_pipe(int pipe, Buffer *buffer)
{
    int unread = 0;
    int capacity = ioctl(pipe, FIONREAD, &unread) == 0 ? fcntl(pipe, F_GETPIPE_SZ) : -1;
    if (capacity >= 0)
        buffer->bytes = MIN((uint64_t)capacity, (uint64_t)unread * (uint64_t)getpagesize());
}

static void measure_socket(int socket, Buffer *buffer)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    if (getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory}) != 0)
        return;
    /* Between Unix sockets the sender pays, even after it is closed. Then its bytes can be seen only from here. */
    int from_closed_peer = 0;
    buffer->has_closed_peer = buffer->kind == BUFFER_UNIX_SOCKET && poll(&(struct pollfd){socket, 0}, 1, 0) == 1 &&
                              ioctl(socket, FIONREAD, &from_closed_peer) == 0;
    buffer->bytes = (uint64_t)memory[SK_MEMINFO_RMEM_ALLOC] + (uint64_t)from_closed_peer +
                    MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
}

static int measure_batch(void *argument)
{
    const Batch *batch = argument;
    for (Buffer *buffer = batch->buffers; buffer < batch->buffers + batch->count; buffer++) {
        int copy = pidfd_getfd(batch->process, buffer->fd, 0);
        buffer->is_closed = copy < 0 && (errno == EBADF || errno == ESRCH);
        if (copy >= 0)
            (buffer->kind == BUFFER_PIPE ? measure_pipe : measure_socket)(copy, buffer);
    }
    return 0;
}

/*
 * Looking into a socket takes a copy of it. If the payload closes its own meanwhile, closing ours waits for as long as
 * it has asked with SO_LINGER. The kernel never waits for a thread that is exiting, so the copies are taken by a thread
 * with descriptors of its own, which just exits. We sleep until then.
 */
void measure_buffers(pid_t thread, Buffer *buffers, size_t count)
{
    static alignas(16) char stack[65536];
    for (Buffer *buffer = buffers; buffer < buffers + count; buffer++)
        buffer->bytes = buffer->kind == BUFFER_UNIX_SOCKET ? UNSEEN_UNIX_SOCKET : UNSEEN_BUFFER;
    SCOPED_FD process = count ? pidfd_open(thread, 0) : -1;
    for (size_t index = 0; process < 0 && errno == ESRCH && index < count; index++)
        buffers[index].is_closed = true;
    /* After another failure they all stay unseen. */
    if (process >= 0)
        (void)clone(measure_batch, stack + sizeof stack,
                    CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_FS | CLONE_VFORK,
                    &(Batch){process, buffers, count});
}
