#include "relay/forward.h"

#include "base/fd.h"
#include "jail/control.h"

#include <assert.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define INIT_PATIENCE 10

enum { TURN_BYTES = 1024 * 1024, ANSWER_BYTES_MAX = 16 };

Forwards forwards_new(Arena *arena, int init)
{
    return (Forwards){{init, ANSWER_BYTES_MAX, INIT_PATIENCE},
                      .slots = arena_alloc(arena, init < 0 ? 0 : FORWARDS_MAX, sizeof(Forward)),
                      .empty_pipe = {-1, -1}};
}

void forwards_publish(Forwards *forwards, int listener, unsigned port)
{
    assert(forwards->entrance_count < PUBLISHED_MAX && forwards->init.socket >= 0);
    forwards->entrances[forwards->entrance_count++] = (Entrance){listener, port};
}

static bool sends_at_once(int socket)
{
    return setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

static bool dial(const Forwards *forwards, Forward *forward)
{
    SCOPED_ARENA arena = {0};
    SocketOrder order = {forward->is_v6, -1};
    Endpoint server = {.port = forward->port};
    fd_close(&forward->server.fd);
    if (!channel_send(&forwards->init, code_socket_order, &order) ||
        !channel_receive(&forwards->init, &arena, code_socket_order, &order))
        return false;
    forward->server.fd = order.socket;
    bool is_parsed = parse_address(forward->is_v6 ? "::1" : "127.0.0.1", &server.address);
    SocketAddress target = socket_address(server);
    return is_parsed && sends_at_once(order.socket) &&
           (connect(order.socket, &target.any, sizeof target) == 0 || errno == EINPROGRESS);
}

/* A server that binds "localhost" may get either address, as Node's does. */
static bool dial_again(const Forwards *forwards, Forward *forward)
{
    bool has_tried_both = forward->is_v6;
    forward->is_v6 = true;
    return !has_tried_both && dial(forwards, forward);
}

/* A stream that was cut short must not look whole, so the other end is reset. */
static void close_forward(Forwards *forwards, Forward *forward)
{
    bool is_cut = !forward->is_connected || forward->client.was_reset || forward->server.was_reset;
    end_close(&forward->client, is_cut);
    end_close(&forward->server, is_cut);
    flow_close(&forward->in);
    flow_close(&forward->out);
    *forward = (Forward){0};
    forwards->count--;
}

static void admit(Forwards *forwards, const Entrance *entrance)
{
    int client = accept4(entrance->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    Forward *forward = forwards->slots;
    if (client < 0)
        return;
    while (forward->port)
        forward++;
    *forward = (Forward){entrance->port, .client = {client}, .server = {-1}, .in = FLOW_NEW, .out = FLOW_NEW};
    forwards->count++;
    if (!sends_at_once(client) || !(dial(forwards, forward) || dial_again(forwards, forward)))
        close_forward(forwards, forward);
}

static bool holds_bytes(const Flow *flow)
{
    return flow->held.length || flow->piped;
}

/* poll reports a hang-up whatever was asked for, so an end that has nothing to do is not watched at all. */
static void watch_end(Loop *loop, const End *end, const Flow *from, const Flow *to, short *answer)
{
    short events = (short)((from->is_done || holds_bytes(from) ? 0 : POLLIN) | (holds_bytes(to) ? POLLOUT : 0));
    loop_watch(loop, events ? end->fd : -1, events, answer);
}

void forwards_watch(Forwards *forwards, Loop *loop)
{
    for (Entrance *each = forwards->entrances; each < forwards->entrances + forwards->entrance_count; each++)
        loop_watch(loop, forwards->count < FORWARDS_MAX ? each->listener : -1, POLLIN, &each->has_client);
    for (Forward *each = forwards->slots; forwards->count && each < forwards->slots + FORWARDS_MAX; each++) {
        if (each->is_connected) {
            watch_end(loop, &each->client, &each->in, &each->out, &each->client_is_ready);
            watch_end(loop, &each->server, &each->out, &each->in, &each->server_is_ready);
        } else if (each->port) {
            loop_watch(loop, each->server.fd, POLLOUT, &each->server_is_ready);
        }
    }
}

/* Returns whether the forward goes on. */
static bool finish_dialling(const Forwards *forwards, Forward *forward)
{
    int cause = 0;
    if (getsockopt(forward->server.fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) != 0)
        return false;
    forward->is_connected = !cause;
    return !cause || dial_again(forwards, forward);
}

static bool pump(Forwards *forwards, Forward *forward)
{
    (void)flow_pump(&forward->in, &forward->client, &forward->server, TURN_BYTES, forwards->empty_pipe);
    (void)flow_pump(&forward->out, &forward->server, &forward->client, TURN_BYTES, forwards->empty_pipe);
    return !forward->client.is_broken && !(forward->out.is_done && (forward->in.is_done || forward->server.is_broken));
}

bool forwards_serve(Forwards *forwards)
{
    bool has_moved = false;
    for (Forward *each = forwards->slots; forwards->count && each < forwards->slots + FORWARDS_MAX; each++) {
        if (!each->client_is_ready && !each->server_is_ready)
            continue;
        uint64_t delivered = each->out.delivered;
        bool goes_on = each->is_connected ? pump(forwards, each) : finish_dialling(forwards, each);
        has_moved = has_moved || each->out.delivered != delivered;
        if (!goes_on)
            close_forward(forwards, each);
    }
    for (const Entrance *each = forwards->entrances; each < forwards->entrances + forwards->entrance_count; each++)
        if (each->has_client && forwards->count < FORWARDS_MAX)
            admit(forwards, each);
    return has_moved;
}

void forwards_close(Forwards *forwards)
{
    for (Forward *each = forwards->slots; forwards->count; each++) {
        if (!each->port)
            continue;
        each->server.was_reset = each->server.was_reset || !each->out.is_done;
        close_forward(forwards, each);
    }
    fd_close(&forwards->empty_pipe[0]);
    fd_close(&forwards->empty_pipe[1]);
}

unsigned forwards_backlog(const Forwards *forwards)
{
    unsigned count = 0;
    for (const Forward *each = forwards->slots; forwards->count && each < forwards->slots + FORWARDS_MAX; each++)
        count += each->is_connected && !each->out.is_done;
    return count;
}
