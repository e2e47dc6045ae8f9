#include "base/sink.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FULL_BYTES = 256 * 1024, GRACE_MILLISECONDS = 1000 };

/* poll promises a pipe room for PIPE_BUF bytes, and a terminal for only a few. */
static ssize_t write_what_fits(int fd, Text bytes)
{
    enum { TERMINAL_BYTES = 256, TURN_BYTES = 64 * 1024 };
    size_t step = isatty(fd) ? TERMINAL_BYTES : PIPE_BUF;
    size_t done = 0;
    while (done < MIN(bytes.length, TURN_BYTES) && poll(&(struct pollfd){fd, POLLOUT}, 1, 0) > 0) {
        ssize_t written = write(fd, bytes.start + done, MIN(step, bytes.length - done));
        if (written < 0)
            return done ? (ssize_t)done : -1;
        done += (size_t)written;
    }
    return (ssize_t)done;
}

/*
 * The descriptor is shared with the caller, so O_NONBLOCK is not ours to set. RWF_NOWAIT does the same for one write,
 * on sockets and, from Linux 6.4, on pipes.
 */
static ssize_t write_without_waiting(int fd, Text bytes)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || S_ISREG(status.st_mode))
        return write(fd, bytes.start, bytes.length);
    ssize_t written = pwritev2(fd, &(struct iovec){(void *)bytes.start, bytes.length}, 1, -1, RWF_NOWAIT);
    return written < 0 && errno == EOPNOTSUPP ? write_what_fits(fd, bytes) : written;
}

static void give_up(Sink *sink, int error)
{
    sink->error = error;
    queue_free(&sink->pending);
}

void sink_add(Sink *sink, Text bytes)
{
    if (sink->fd >= 0 && !sink->error)
        queue_add(&sink->pending, bytes);
}

void sink_push(Sink *sink)
{
    if (!sink->pending.length)
        return;
    ssize_t written = write_without_waiting(sink->fd, queue_content(&sink->pending));
    if (written >= 0)
        queue_drop(&sink->pending, (size_t)written);
    else if (errno != EINTR && errno != EAGAIN)
        give_up(sink, errno);
}

bool sink_flush(Sink *sink, int interrupt)
{
    int timeout = -1;
    for (sink_push(sink); sink->pending.length; sink_push(sink)) {
        struct pollfd events[] = {{.fd = sink->fd, .events = POLLOUT},
                                  {.fd = timeout < 0 ? interrupt : -1, .events = POLLIN}};
        int ready = poll(events, COUNT_OF(events), timeout);
        if (ready == 0 || (ready < 0 && errno != EINTR))
            give_up(sink, ready == 0 ? ETIMEDOUT : errno);
        if (events[1].revents)
            timeout = GRACE_MILLISECONDS;
    }
    queue_shrink(&sink->pending);
    return !sink->error;
}

bool sink_is_full(const Sink *sink)
{
    return sink->pending.length >= FULL_BYTES;
}
