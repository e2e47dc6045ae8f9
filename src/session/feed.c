#include "session/feed.h"

#include "base/fd.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* Lending costs a wake-up for each page. A payload that has read this much is a filter, and gets the faster copying. */
#define LENT_BYTES_MAX (4 * MIB)

#define PENDING_BYTES_MAX (64 * MIB)
#define END_KEY_SECONDS 0.5

enum { USUAL_PIPE_BYTES = 64 * 1024 };

/*
 * A terminal has no end but its key for that, which within a line only sends the line. The key serves one reader, and
 * is lost if a line editor changes the mode first, so it is repeated.
 */
static void type_end(Feed *feed)
{
    struct termios mode;
    char key = (char)(tcgetattr(*feed->pipe, &mode) == 0 ? mode.c_cc[VEOF] : CEOF);
    queue_add(&feed->pending, (Text){(char[]){key, key}, feed->is_within_line ? 2 : 1});
    feed->is_within_line = false;
    feed->next_end_key = monotonic_now() + END_KEY_SECONDS;
}

static void close_pipe_if_done(Feed *feed)
{
    if (!feed->has_ended || feed->pending.length)
        return;
    if (feed->unread >= 0)
        fd_close(feed->pipe);
    else if (*feed->pipe >= 0 && monotonic_now() >= feed->next_end_key)
        type_end(feed);
}

void feed_open(Feed *feed, int source, Text text, bool stays_open, int *pipe, int unread)
{
    *feed = (Feed){.source = source,
                   .unread = unread,
                   .mode = unread < 0 ? FEED_COPIES : FEED_UNDECIDED,
                   .has_ended = source < 0 && !stays_open};
    feed->pipe = pipe;
    queue_add(&feed->pending, text);
    close_pipe_if_done(feed);
}

int feed_add(Feed *feed, Text text, bool is_last)
{
    if (feed->has_ended || feed->source >= 0 || *feed->pipe < 0)
        return EPIPE;
    if (feed->pending.length + text.length > PENDING_BYTES_MAX)
        return ENOBUFS;
    queue_add(&feed->pending, text);
    feed->has_ended = is_last;
    close_pipe_if_done(feed);
    return 0;
}

void feed_watch(Feed *feed, Loop *loop)
{
    bool needs_room = feed->pending.length || feed->awaits_payload;
    loop_watch(loop, needs_room || feed->has_ended ? -1 : feed->source, POLLIN, &feed->source_is_ready);
    loop_watch(loop, needs_room ? *feed->pipe : -1, POLLOUT, &feed->pipe_is_ready);
    if (feed->next_end_key && !needs_room && *feed->pipe >= 0)
        loop_wake_at(loop, feed->next_end_key);
}

static size_t bytes_in(int fd)
{
    int count = 0;
    return ioctl(fd, FIONREAD, &count) == 0 ? (size_t)count : 0;
}

/* A pipe of one page has room only when it is empty, so poll says when the payload has read all that was lent. */
static FeedMode choose_mode(const Feed *feed)
{
    struct stat status;
    int type = 0;
    socklen_t size = sizeof type;
    if (fstat(feed->source, &status) != 0)
        return FEED_COPIES;
    bool is_stream = S_ISSOCK(status.st_mode) && getsockopt(feed->source, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
                     type == SOCK_STREAM;
    if ((!is_stream && !S_ISFIFO(status.st_mode)) || fcntl(*feed->pipe, F_SETPIPE_SZ, PIPE_BUF) < 0)
        return FEED_COPIES;
    return is_stream ? FEED_LENDS_SOCKET : FEED_LENDS_PIPE;
}

static void lend(Feed *feed)
{
    char page[PIPE_BUF];
    ssize_t count = feed->mode == FEED_LENDS_PIPE ? tee(feed->source, *feed->pipe, sizeof page, SPLICE_F_NONBLOCK)
                                                  : recv(feed->source, page, sizeof page, MSG_PEEK | MSG_DONTWAIT);
    if (count > 0 && feed->mode == FEED_LENDS_SOCKET)
        count = write(*feed->pipe, page, (size_t)count);
    feed->lent = count > 0 ? (size_t)count : 0;
    feed->has_ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    feed->awaits_payload = !feed->has_ended;
}

/* Another reader of the source may have been faster, and we must not wait for more. */
static void take_lent(Feed *feed, size_t count)
{
    char page[PIPE_BUF];
    size_t there = bytes_in(feed->source);
    count = MIN(count, there);
    ssize_t taken = count ? TEMP_FAILURE_RETRY(read(feed->source, page, count)) : 0;
    feed->taken += taken > 0 ? (size_t)taken : 0;
    feed->lent = 0;
    feed->awaits_payload = false;
}

static void settle_loan(Feed *feed)
{
    /* If the payload has made its pipe larger, poll no longer says when it is empty. */
    bool was_enlarged = bytes_in(feed->unread);
    take_lent(feed, feed->lent);
    if (was_enlarged || feed->taken >= LENT_BYTES_MAX)
        feed->mode = FEED_COPIES;
    if (!was_enlarged && feed->mode == FEED_COPIES)
        (void)fcntl(*feed->pipe, F_SETPIPE_SZ, USUAL_PIPE_BYTES); /* a small pipe is only slower */
}

/* A pager may take the key that poll has promised. O_NONBLOCK is ours to set only on a descriptor of our own. */
static void take_from_source(Feed *feed)
{
    SCOPED_FD own = tcgetsid(feed->source) == getsid(0) ? open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    ssize_t count = queue_read(&feed->pending, own < 0 ? feed->source : own);
    feed->taken += count > 0 ? (size_t)count : 0;
    feed->has_ended = count == 0 || (count < 0 && errno != EAGAIN);
}

static bool write_pending(Feed *feed)
{
    Text pending = queue_content(&feed->pending);
    ssize_t written = write(*feed->pipe, pending.start, pending.length);
    if (written > 0 && !feed->next_end_key)
        feed->is_within_line = pending.start[written - 1] != '\n';
    queue_drop(&feed->pending, written < 0 ? 0 : (size_t)written);
    return written >= 0 || errno == EAGAIN;
}

bool feed_serve(Feed *feed)
{
    if (feed->source_is_ready && feed->mode == FEED_UNDECIDED)
        feed->mode = choose_mode(feed);
    if (feed->source_is_ready && feed->mode == FEED_COPIES)
        take_from_source(feed);
    else if (feed->source_is_ready)
        lend(feed);
    else if (feed->pipe_is_ready && feed->awaits_payload)
        settle_loan(feed);
    else if (feed->pipe_is_ready && !write_pending(feed))
        return false;
    close_pipe_if_done(feed);
    return true;
}

/* The payload can write into its own stdin, so what is in its pipe may be more than we put there. */
void feed_close(Feed *feed)
{
    size_t unread = feed->lent || feed->taken ? feed->pending.length + bytes_in(feed->unread) : 0;
    if (feed->lent)
        take_lent(feed, feed->lent - MIN(unread, feed->lent));
    else if (unread)
        (void)lseek(feed->source, -(off_t)MIN(unread, feed->taken), SEEK_CUR); /* only a file can */
    queue_free(&feed->pending);
}
