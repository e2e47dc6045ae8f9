#include "base/sink.h"

#include "base/process.h"

#include <errno.h>
#include <unistd.h>

enum { FULL_BYTES = 256 * 1024, GRACE_MILLISECONDS = 1000 };

/* The descriptor is shared with the caller, so O_NONBLOCK is not ours to set. */
static ssize_t write_briefly(int fd, Text bytes)
{
    ssize_t written = interrupt_waits(true) ? write(fd, bytes.start, bytes.length) : -1;
    return interrupt_waits(false) ? written : -1;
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
    ssize_t written = write_briefly(sink->fd, queue_content(&sink->pending));
    if (written >= 0)
        queue_drop(&sink->pending, (size_t)written);
    else if (errno != EINTR && errno != EAGAIN)
        give_up(sink, errno);
}

bool sink_flush(Sink *sink, int interrupt)
{
    int timeout = -1;
    for (sink_push(sink); sink->pending.length; sink_push(sink)) {
        struct pollfd events[] = {sink_poll(sink), {.fd = timeout < 0 ? interrupt : -1, .events = POLLIN}};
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

struct pollfd sink_poll(const Sink *sink)
{
    return (struct pollfd){.fd = sink->pending.length ? sink->fd : -1, .events = POLLOUT};
}
