#include "relay/flow.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum { COPY_BYTES = 16384, SPLICE_BYTES = 256 * 1024 };

/* Whether the call's result is bytes moved. EPIPE means that the peer closed in good order first. */
static bool has_moved(End *end, ssize_t count)
{
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        end->was_reset = end->was_reset || (!end->is_broken && errno != EPIPE);
        end->is_broken = true;
    }
    return count > 0;
}

bool flow_hold(Flow *flow, End *from, size_t most)
{
    char bytes[COPY_BYTES];
    if (flow->has_ended || !most)
        return false;
    ssize_t count = recv(from->fd, bytes, MIN(most, sizeof bytes), MSG_DONTWAIT);
    if (!has_moved(from, count)) {
        flow->has_ended = count == 0 || from->is_broken;
        return false;
    }
    queue_add(&flow->held, (Text){bytes, (size_t)count});
    flow->taken += (size_t)count;
    return true;
}

static void hand_over(int from[2], int to[2])
{
    for (size_t side = 0; side < 2; side++) {
        fd_close(&to[side]);
        to[side] = fd_take(&from[side]);
    }
}

/* splice stops short at urgent data, and needs a pipe; recv has the last word on whether anything is there. */
static bool fill(Flow *flow, End *from, size_t most, int empty_pipe[2])
{
    if (empty_pipe[0] < 0 && pipe2(empty_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return flow_hold(flow, from, most);
    ssize_t count = splice(from->fd, NULL, empty_pipe[1], NULL, MIN(most, SPLICE_BYTES), SPLICE_F_NONBLOCK);
    if (!has_moved(from, count))
        return flow_hold(flow, from, most);
    hand_over(empty_pipe, flow->pipe);
    flow->piped = (size_t)count;
    flow->taken += (size_t)count;
    return true;
}

/* Returns whether the flow is empty now. */
static bool drain(Flow *flow, End *to, int empty_pipe[2])
{
    while (!to->is_broken && (flow->held.length || flow->piped)) {
        Text held = queue_content(&flow->held);
        ssize_t count = held.length ? send(to->fd, held.start, held.length, MSG_DONTWAIT | MSG_NOSIGNAL)
                                    : splice(flow->pipe[0], NULL, to->fd, NULL, flow->piped, SPLICE_F_NONBLOCK);
        if (!has_moved(to, count) && !to->is_broken)
            return false;
        size_t moved = (size_t)MAX(count, 0);
        flow->delivered += moved;
        queue_drop(&flow->held, held.length ? moved : 0);
        flow->piped -= held.length ? 0 : moved;
    }
    /* What a broken end cannot take is dropped, so that its peer gets to reading the last reply. */
    if (flow->pipe[0] >= 0 && !flow->piped)
        hand_over(flow->pipe, empty_pipe);
    flow_close(flow);
    return true;
}

bool flow_pump(Flow *flow, End *from, End *to, size_t most, int empty_pipe[2])
{
    uint64_t last = flow->taken + most;
    while (!flow->is_done && drain(flow, to, empty_pipe)) {
        if (flow->has_ended) {
            flow->is_done = true;
            if (!from->was_reset && shutdown(to->fd, SHUT_WR) != 0)
                to->is_broken = true;
        } else if (flow->taken == last) {
            return true;
        } else if (!fill(flow, from, last - flow->taken, empty_pipe) && !flow->has_ended) {
            break;
        }
    }
    return false;
}

void flow_close(Flow *flow)
{
    queue_free(&flow->held);
    fd_close(&flow->pipe[0]);
    fd_close(&flow->pipe[1]);
    flow->piped = 0;
}

void end_close(End *end, bool resets)
{
    /* Should this fail, the peer sees an ordinary end. */
    if (resets && end->fd >= 0)
        (void)setsockopt(end->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    fd_close(&end->fd);
}
