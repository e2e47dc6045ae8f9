#include "relay/http/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>

/* OpenSSL tells why a call has failed only if its list of errors was empty before. It leaves an old errno. */
static SSL *fresh(const Peer *peer)
{
    ERR_clear_error();
    errno = 0;
    return peer->tls;
}

static bool must_wait(const Peer *peer, int result)
{
    int cause = peer->tls ? SSL_get_error(peer->tls, result) : 0;
    return peer->tls ? cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE
                     : result < 0 && (errno == EAGAIN || errno == EINTR);
}

/* The kernel reports a reset only once, to a read or to a write. EPIPE means that the peer closed in good order first.
 */
static void note_break(End *end, int cause)
{
    end->was_reset = end->was_reset || cause != EPIPE;
    end->is_broken = true;
}

Handshake peer_shake_hands(Peer *peer)
{
    int result = !peer->tls || SSL_is_init_finished(peer->tls) ? 1 : SSL_do_handshake(fresh(peer));
    return result == 1 ? HANDSHAKE_DONE : must_wait(peer, result) ? HANDSHAKE_WAITS : HANDSHAKE_FAILED;
}

size_t peer_read(Peer *peer, char *bytes, size_t size)
{
    if (peer->has_ended)
        return 0;
    int count =
        peer->tls ? SSL_read(fresh(peer), bytes, (int)size) : (int)recv(peer->end->fd, bytes, size, MSG_DONTWAIT);
    if (count > 0)
        return (size_t)count;
    int cause = count < 0 || peer->tls ? errno : 0;
    peer->has_ended = !must_wait(peer, count);
    peer->is_cut_short =
        peer->has_ended && (peer->tls ? SSL_get_error(peer->tls, count) != SSL_ERROR_ZERO_RETURN : count < 0);
    /* A record that does not decrypt ends the stream too early as well. Many servers end TLS without a word. */
    bool is_garbled = peer->tls && peer->is_cut_short && ERR_peek_last_error() &&
                      ERR_GET_REASON(ERR_peek_last_error()) != SSL_R_UNEXPECTED_EOF_WHILE_READING;
    if (peer->is_cut_short && (cause || is_garbled))
        note_break(peer->end, cause);
    return 0;
}

bool peer_has_left(Peer *peer)
{
    int count = SSL_peek(fresh(peer), &(char){0}, 1);
    return count <= 0 && !must_wait(peer, count);
}

static size_t write_while_possible(Peer *peer, Queue *queue)
{
    size_t total = 0;
    while (queue->length && !peer->end->is_broken) {
        Text rest = queue_content(queue);
        int count = peer->tls ? SSL_write(fresh(peer), rest.start, (int)rest.length)
                              : (int)send(peer->end->fd, rest.start, rest.length, MSG_DONTWAIT | MSG_NOSIGNAL);
        int cause = errno;
        if (count <= 0 && must_wait(peer, count))
            return total;
        if (count <= 0)
            note_break(peer->end, cause);
        queue_drop(queue, count > 0 ? (size_t)count : 0);
        total += count > 0 ? (size_t)count : 0;
    }
    queue_drop(queue, queue->length);
    return total;
}

static void set_cork(Peer *peer, int is_corked)
{
    if (setsockopt(peer->end->fd, IPPROTO_TCP, TCP_CORK, &is_corked, sizeof is_corked) != 0)
        peer->end->is_broken = true;
}

/* OpenSSL writes each record by itself. Without the cork, each would be a packet and would wake the reader. */
size_t peer_write(Peer *peer, Queue *queue)
{
    bool has_many_records = peer->tls && queue->length > SSL3_RT_MAX_PLAIN_LENGTH;
    if (has_many_records)
        set_cork(peer, true);
    size_t total = write_while_possible(peer, queue);
    if (has_many_records)
        set_cork(peer, false);
    return total;
}

void peer_shut(Peer *peer, bool is_cut_short)
{
    if (peer->is_shut)
        return;
    int result =
        peer->tls && !is_cut_short && !peer->is_cut_short && !peer->end->is_broken ? SSL_shutdown(fresh(peer)) : 0;
    peer->is_shut = result >= 0 || !must_wait(peer, result);
    if (peer->is_shut && shutdown(peer->end->fd, SHUT_WR) != 0)
        peer->end->is_broken = true;
}
