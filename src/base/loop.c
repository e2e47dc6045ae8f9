#include "base/loop.h"

#include "base/units.h"

#include <errno.h>

void loop_watch(Loop *loop, int fd, short events, short *answer)
{
    *answer = 0;
    if (fd < 0)
        return;
    LIST_ADD(&loop->arena, &loop->polls, (struct pollfd){fd, events});
    LIST_ADD(&loop->arena, &loop->answers, answer);
}

void loop_wake_at(Loop *loop, double time)
{
    loop->deadline = fmin(loop->deadline, time);
}

bool loop_wait(Loop *loop)
{
    int ready = poll(loop->polls.items, loop->polls.count, milliseconds_until(loop->deadline));
    for (size_t index = 0; ready > 0 && index < loop->polls.count; index++)
        *loop->answers.items[index] = loop->polls.items[index].revents;
    loop->polls.count = loop->answers.count = 0;
    loop->deadline = INFINITY;
    return ready >= 0 || errno == EINTR;
}

void loop_free(Loop *loop)
{
    arena_free(&loop->arena);
}
