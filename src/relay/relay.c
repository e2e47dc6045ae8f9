#include "relay/relay.h"

#include "base/fd.h"
#include "base/units.h"
#include "relay/connect.h"
#include "relay/forward.h"
#include "relay/request.h"
#include "relay/stub.h"

#include <math.h>
#include <sys/epoll.h>

enum { EVENTS_AT_ONCE = 64 };

struct Relay {
    RelayContext context;
    Resolver resolver;
    Stub stub;
    Links links;
    Forwards forwards;
    short has_events;
    short has_questions;
};

Relay *relay_open(Arena *arena, const RelaySetup *setup, RelayAccount *account, struct Inspector *inspector)
{
    Relay *relay = NEW(arena, Relay);
    RelayContext *context = &relay->context;
    *context = (RelayContext){
        setup,
        account,
        arena,
        access_of(arena, setup->network, setup->allowed_hosts, setup->denied_hosts, setup->private_ranges),
        proxies_from_environment(arena),
        .inspector = inspector};
    lookup_open(&relay->resolver, context);
    relay->stub = (Stub){context, &relay->resolver, account};
    relay->links = links_new(context, &relay->resolver);
    relay->forwards = forwards_new(arena, setup->init);
    context->events = epoll_create1(EPOLL_CLOEXEC);
    return context->events >= 0 ? relay : NULL;
}

void relay_publish(Relay *relay, int listener, unsigned port)
{
    forwards_publish(&relay->forwards, listener, port);
}

static int carry_out(Relay *relay, RelayAccount *account, const RelayRequest *request)
{
    relay->context.account = account;
    if (request->kind == RELAY_KNOWS)
        return name_of_stand_in(&relay->resolver, request->destination.address) != NULL;
    if (request->kind == RELAY_CONNECT)
        return connect_if_allowed(&relay->links, request->socket, request->destination);
    return request->kind == RELAY_CONNECT_TO_STUB ? stub_connect(&relay->stub, request->socket, account)
                                                  : stub_expect(&relay->stub, request->socket, account);
}

bool answer_gate(Relay *relay, RelayAccount *account, const Channel *gate)
{
    SCOPED_ARENA arena = {0};
    RelayRequest request = {0};
    if (!channel_receive(gate, &arena, code_relay_request, &request))
        return false;
    request.result = carry_out(relay, account, &request);
    fd_close(&request.socket);
    return channel_send(gate, code_relay_request, &request);
}

void relay_settle(Relay *relay, RelayAccount *account)
{
    links_settle(&relay->links, account);
}

void relay_renew(Relay *relay, RelayAccount *account)
{
    links_list_anew(&relay->links, account);
}

bool relay_release(Relay *relay, const RelayAccount *account)
{
    stub_forget(&relay->stub, account);
    if (relay->context.account == account)
        relay->context.account = relay->stub.unclaimed;
    return !account->open_links;
}

void relay_watch(Relay *relay, Loop *loop)
{
    const Resolver *resolver = &relay->resolver;
    loop_watch(loop, relay->context.setup->stub, POLLIN, &relay->has_questions);
    loop_watch(loop, relay->context.events, POLLIN, &relay->has_events);
    forwards_watch(&relay->forwards, loop);
    loop_wake_at(loop, resolver->has_new_answers ? 0 : fmin(relay->links.next_deadline, lookup_deadline(resolver)));
}

bool relay_serve(Relay *relay)
{
    if (relay->has_questions)
        stub_serve(&relay->stub);
    uint64_t sent = relay->context.sent;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = relay->has_events ? epoll_wait(relay->context.events, events, EVENTS_AT_ONCE, 0) : 0;
    for (const struct epoll_event *event = events; event < events + count; event++) {
        if (event->data.u64 >= RESOLVER_EVENT)
            lookup_serve(&relay->resolver, (int)(event->data.u64 - RESOLVER_EVENT));
        else if (event->data.u64 >= STREAM_EVENT)
            stub_serve_stream(&relay->stub, event->data.u64 - STREAM_EVENT);
        else
            links_serve(&relay->links, event->data.u64);
    }
    if (relay->resolver.lookups)
        lookup_serve(&relay->resolver, -1);
    bool has_new_answers = relay->resolver.has_new_answers;
    relay->resolver.has_new_answers = false;
    if (has_new_answers)
        stub_answer_waiting(&relay->stub);
    if (has_new_answers || monotonic_now() >= relay->links.next_deadline)
        links_serve_unopened(&relay->links);
    return forwards_serve(&relay->forwards) || relay->context.sent != sent;
}

unsigned relay_backlog(const Relay *relay)
{
    return links_backlog(&relay->links) + forwards_backlog(&relay->forwards);
}

void relay_close(Relay *relay)
{
    links_close(&relay->links);
    forwards_close(&relay->forwards);
    lookup_close(&relay->resolver);
    stub_close(&relay->stub);
    fd_close(&relay->context.events);
}
