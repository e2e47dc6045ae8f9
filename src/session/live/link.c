#include "session/live/link.h"

#include <unistd.h>

void link_watch(Link *link, Loop *loop)
{
    loop_watch(loop, link->has_call || link->is_ending ? -1 : link->orders.socket, POLLIN, &link->is_readable);
}

void link_receive(Link *link)
{
    arena_free(&link->arena);
    link->order = (Assignment){0};
    if (!channel_receive(&link->orders, &link->arena, code_assignment, &link->order))
        link->order = (Assignment){PURPOSE_STOP, -1, .refusal = {REASON_HOST, "lost the session's server"}};
    link->has_call = link->order.purpose == PURPOSE_RUN;
    link->is_ending = link->order.purpose == PURPOSE_STOP;
}

void link_tell(const Link *link, News news)
{
    if (!channel_send(&link->news, code_news, &news))
        _exit(EXIT_JAILEXEC_FAILED);
}

Settlement link_settle(const Link *link, Arena *arena, News end)
{
    Settlement settlement = {0};
    end.kind = NEWS_END;
    link_tell(link, end);
    if (!channel_receive(&link->news, arena, code_settlement, &settlement))
        _exit(EXIT_JAILEXEC_FAILED);
    return settlement;
}
