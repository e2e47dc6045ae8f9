#include "base/channel.h"

#include "base/fd.h"
#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_FDS_MAX * sizeof(int))];
} FdEnvelope;

bool channel_pair(int *ours, int *theirs)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

static bool await(int socket, short event, double deadline)
{
    int ready = (int)TEMP_FAILURE_RETRY(poll(&(struct pollfd){socket, event}, 1, milliseconds_until(deadline)));
    if (!ready)
        errno = ETIMEDOUT;
    return ready > 0;
}

bool channel_has_message(const Channel *channel, double deadline)
{
    return await(channel->socket, POLLIN, deadline);
}

/*
 * Call this after a failed send or receive. A peer that closes with bytes unread causes ECONNRESET, which is reported
 * as EPIPE, like any other end of the channel.
 */
static bool may_try_again(int socket, short event, double deadline)
{
    errno = errno == ECONNRESET ? EPIPE : errno;
    return (errno == EAGAIN || errno == EINTR) && await(socket, event, deadline);
}

/* The descriptors go with the first byte. */
static bool send_all(const Channel *channel, const Codec *codec)
{
    double deadline = monotonic_now() + channel->patience;
    size_t fd_bytes = codec->fd_count * sizeof(int);
    FdEnvelope envelope = {.header = {CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(envelope.bytes + CMSG_LEN(0), codec->fds, fd_bytes);
    for (Text rest = builder_text(&codec->written); rest.length;) {
        struct msghdr message = {.msg_iov = &(struct iovec){(void *)rest.start, rest.length},
                                 .msg_iovlen = 1,
                                 .msg_control = envelope.bytes,
                                 .msg_controllen = fd_bytes ? CMSG_LEN(fd_bytes) : 0};
        ssize_t sent = sendmsg(channel->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && !may_try_again(channel->socket, POLLOUT, deadline))
            return false;
        if (sent > 0) {
            rest = text_after(rest, (size_t)sent);
            fd_bytes = 0;
        }
    }
    return true;
}

bool channel_send(const Channel *channel, Coder *coder, const void *value)
{
    SCOPED_ARENA arena = {0};
    Codec codec = {.written = {.arena = &arena}};
    size_t length = 0;
    CODE_INTEGER(&codec, length);
    coder(&codec, (void *)value);
    length = codec.written.length - sizeof length;
    memcpy(codec.written.bytes, &length, sizeof length);
    return send_all(channel, &codec);
}

/* Accepts only one batch of descriptors for a message. The kernel closes any more, and the message is then invalid. */
static bool receive_all(const Channel *channel, void *buffer, size_t length, double deadline, Codec *codec)
{
    for (size_t filled = 0; filled < length;) {
        FdEnvelope envelope = {.bytes = {0}};
        struct msghdr message = {.msg_iov = &(struct iovec){(char *)buffer + filled, length - filled},
                                 .msg_iovlen = 1,
                                 .msg_control = envelope.bytes,
                                 .msg_controllen = codec->fd_count ? 0 : sizeof envelope};
        ssize_t count = recvmsg(channel->socket, &message, MSG_CMSG_CLOEXEC | (isinf(deadline) ? 0 : MSG_DONTWAIT));
        if (count == 0)
            errno = EPIPE;
        if (count <= 0 && !may_try_again(channel->socket, POLLIN, deadline))
            return false;
        if (count <= 0)
            continue;
        if (message.msg_controllen && envelope.header.cmsg_type == SCM_RIGHTS) {
            codec->fd_count = (envelope.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
            memcpy(codec->fds, envelope.bytes + CMSG_LEN(0), codec->fd_count * sizeof(int));
        }
        code_require(codec, !(message.msg_flags & MSG_CTRUNC));
        filled += (size_t)count;
    }
    return true;
}

static bool receive_message(const Channel *channel, Codec *codec, Coder *coder, void *value)
{
    double deadline = monotonic_now() + channel->patience;
    size_t length = 0;
    if (!receive_all(channel, &length, sizeof length, deadline, codec))
        return false;
    errno = EBADMSG;
    if (length > channel->limit)
        return false;
    char *body = arena_alloc_unset(codec->written.arena, length + 1, 1);
    if (!receive_all(channel, body, length, deadline, codec))
        return false;
    codec->unread = (Text){body, length};
    bool is_whole = codec_read(codec, coder, value);
    errno = EBADMSG;
    return is_whole;
}

bool channel_receive(const Channel *channel, Arena *arena, Coder *coder, void *value)
{
    Codec codec = {.is_reading = true, .written = {.arena = arena}};
    if (receive_message(channel, &codec, coder, value))
        return true;
    for (size_t index = 0; index < codec.fd_count; index++)
        fd_close(&codec.fds[index]);
    return false;
}
