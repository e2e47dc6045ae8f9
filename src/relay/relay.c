#include "relay/parts.h"

#include "base/fd.h"
#include "base/units.h"

#include <math.h>
#include <sys/epoll.h>

enum { EVENTS_AT_ONCE = 64 };

Relay *relay_open(Arena *arena, const RelaySetup *setup, Traffic *traffic, RelayHooks hooks)
{
    Relay *relay = NEW(arena, Relay);
    *relay = (Relay){setup,
                     hooks,
                     arena,
                     traffic,
                     .access = access_of(arena, setup->network, setup->allowed_hosts, setup->private_ranges),
                     .proxies = proxies_from_environment(arena),
                     .links = arena_alloc(arena, LINKS_MAX, sizeof(Link *)),
                     .next_deadline = INFINITY,
                     .empty_pipe = {-1, -1}};
    lookup_open(relay);
    relay->events = epoll_create1(EPOLL_CLOEXEC);
    return relay->events >= 0 ? relay : NULL;
}

void relay_refuse(Relay *relay, const char *target, const char *message, const char *flag)
{
    SCOPED_ARENA arena = {0};
    relay->hooks.on_refusal(relay->hooks.context, target,
                            flag ? arena_format(&arena, "%s; %s allows it", message, flag) : message);
}

bool relay_spend(Relay *relay, uint64_t bytes)
{
    SCOPED_ARENA arena = {0};
    uint64_t limit = relay->setup->limits.upload;
    relay->sent += bytes;
    if (relay->sent > limit)
        relay->hooks.on_excess(
            relay->hooks.context,
            arena_format(&arena, "tried to send more than the profile's limit of %s", describe_size(&arena, limit)));
    return relay->sent <= limit;
}

void relay_watch(Relay *relay, Loop *loop)
{
    loop_watch(loop, relay->setup->stub, POLLIN, &relay->has_questions);
    loop_watch(loop, relay->events, POLLIN, &relay->has_events);
    loop_wake_at(loop, relay->has_new_answers ? 0 : fmin(relay->next_deadline, lookup_deadline(relay)));
}

static void serve_unopened(Relay *relay)
{
    relay->next_deadline = INFINITY;
    for (unsigned slot = 0; slot < relay->slots_used; slot++) {
        if (relay->links[slot] && relay->links[slot]->state != LINK_OPEN)
            link_serve(relay, relay->links[slot]);
        if (relay->links[slot] && relay->links[slot]->state != LINK_OPEN)
            relay->next_deadline = fmin(relay->next_deadline, relay->links[slot]->deadline);
    }
}

bool relay_serve(Relay *relay)
{
    if (relay->has_questions)
        stub_serve(relay);
    uint64_t sent = relay->sent;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = relay->has_events ? epoll_wait(relay->events, events, EVENTS_AT_ONCE, 0) : 0;
    for (const struct epoll_event *event = events; event < events + count; event++) {
        if (event->data.u64 >= RESOLVER_EVENT)
            lookup_serve(relay, (int)(event->data.u64 - RESOLVER_EVENT));
        else if (event->data.u64 >= STREAM_EVENT)
            stub_serve_stream(relay, event->data.u64 - STREAM_EVENT);
        else if (relay->links[event->data.u64])
            link_serve(relay, relay->links[event->data.u64]);
    }
    if (relay->lookups)
        lookup_serve(relay, -1);
    bool has_new_answers = relay->has_new_answers;
    relay->has_new_answers = false;
    if (has_new_answers)
        stub_answer_waiting(relay);
    if (has_new_answers || monotonic_now() >= relay->next_deadline)
        serve_unopened(relay);
    return relay->sent != sent;
}

unsigned relay_backlog(const Relay *relay)
{
    unsigned count = 0;
    for (unsigned slot = 0; slot < relay->slots_used; slot++)
        count += relay->links[slot] && link_has_backlog(relay->links[slot]);
    return count;
}

void relay_close(Relay *relay)
{
    for (unsigned slot = 0; slot < relay->slots_used; slot++) {
        Link *link = relay->links[slot];
        if (link)
            link_close(relay, link,
                       link_has_backlog(link)     ? "the run ended before all that it had sent was delivered"
                       : link->state != LINK_OPEN ? "the run ended before the connection was made"
                                                  : NULL);
    }
    lookup_close(relay);
    stub_close(relay);
    fd_close(&relay->events);
    fd_close(&relay->empty_pipe[0]);
    fd_close(&relay->empty_pipe[1]);
}
