#include "relay/link.h"

#include "base/fd.h"
#include "base/units.h"
#include "relay/flow.h"
#include "relay/http/inspection.h"
#include "relay/socks.h"
#include "relay/tls.h"

#include <errno.h>
#include <linux/sockios.h>
#include <math.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#define NEXT_ADDRESS_SECONDS 2
#define DIALLING_SECONDS 30

/* The first keeps one connection from starving the rest; the second bounds what the kernel queues for a slow reader. */
enum { TURN_BYTES = 4 * 1024 * 1024, UNSENT_BYTES_MAX = 128 * 1024 };

typedef enum { LINK_WAITING, LINK_DIALLING, LINK_TUNNELLING, LINK_OPEN } LinkState;

/* LINK_WAITING is the wait for the proxy's address. */
struct Link {
    unsigned slot;
    LinkState state;
    double deadline; /* until it is open; then its inspection's, or 0 */
    char host[HOST_NAME_BYTES_MAX + 1];
    unsigned port;
    const Proxy *proxy;
    SocksStep socks_step;
    Addresses untried;
    Address dialled;
    bool awaits_hello;
    bool is_flushing;
    End inner;
    End outer;
    Flow up;
    Flow down;
    Inspection *inspection; /* NULL unless its HTTP is read; the flows then only count */
    RelayAccount *account;
    Connection *entry;  /* may be NULL */
    uint64_t listed_up; /* the bytes that entries have got */
    uint64_t listed_down;
};

/* Events are edge-triggered. EPOLL_CTL_MOD asks for another, if the socket is still ready. */
static bool watch_end(const Links *links, const Link *link, const End *end, int operation)
{
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.u64 = link->slot}};
    return epoll_ctl(links->relay->events, operation, end->fd, &event) == 0;
}

static bool set_option(int fd, int name, int value)
{
    return setsockopt(fd, IPPROTO_TCP, name, &value, sizeof value) == 0;
}

static bool adopt(const Links *links, const Link *link, const End *end)
{
    return set_option(end->fd, TCP_NODELAY, 1) && set_option(end->fd, TCP_NOTSENT_LOWAT, UNSENT_BYTES_MAX) &&
           watch_end(links, link, end, EPOLL_CTL_ADD);
}

static size_t queued(int fd, unsigned long request)
{
    int count = 0;
    return ioctl(fd, request, &count) == 0 ? (size_t)count : 0;
}

static void set_deadline(Links *links, Link *link, double seconds)
{
    link->deadline = monotonic_now() + seconds;
    links->next_deadline = fmin(links->next_deadline, link->deadline);
}

static bool has_event(const End *end, short event)
{
    return poll(&(struct pollfd){end->fd, event}, 1, 0) > 0;
}

static bool link_has_backlog(const Link *link)
{
    /* Until its end has come, more may wait in the payload's own socket. */
    return link->inner.fd >= 0 && !link->outer.is_broken &&
           (link->up.held.length || link->up.piped || inspection_has_backlog(link->inspection) ||
            queued(link->inner.fd, SIOCINQ) || !has_event(&link->inner, POLLRDHUP));
}

static void update_entry(Link *link, const char *error)
{
    if (link->entry) {
        link->entry->sent += link->up.delivered - link->listed_up;
        link->entry->received += link->down.delivered - link->listed_down;
        if (!link->proxy && link->outer.fd >= 0 && !link->entry->address)
            link->entry->address = format_address(&link->account->arena, link->dialled);
        if (error && !link->entry->error)
            link->entry->error = arena_string(&link->account->arena, error);
    }
    link->listed_up = link->up.delivered;
    link->listed_down = link->down.delivered;
}

static void add_entry(Link *link)
{
    link->entry = traffic_add(&link->account->arena, &link->account->traffic, link->host, link->port);
    if (link->entry)
        link->entry->is_proxied = link->proxy;
}

static void link_close(Links *links, Link *link, const char *error)
{
    links->relay->account = link->account;
    inspection_settle(link->inspection);
    update_entry(link, error);
    link->account->open_links--;
    /* A stream that was cut short must not look whole. */
    end_close(&link->outer, error || link->inner.was_reset || link_has_backlog(link));
    end_close(&link->inner, error);
    flow_close(&link->up);
    flow_close(&link->down);
    inspection_close(link->inspection);
    links->slots[link->slot] = NULL;
    free(link);
}

static bool is_connected(const End *end)
{
    SocketAddress peer;
    return getpeername(end->fd, &peer.any, &(socklen_t){sizeof peer}) == 0;
}

/* 0 once it is connected, EINPROGRESS, or why it failed. */
static int progress_of(const Link *link)
{
    if (!has_event(&link->outer, POLLOUT))
        return monotonic_now() < link->deadline ? EINPROGRESS : ETIMEDOUT;
    int cause = 0;
    /* A server may have sent its data and closed already. */
    if (is_connected(&link->outer) || queued(link->outer.fd, SIOCINQ))
        return 0;
    return getsockopt(link->outer.fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) == 0 ? cause : errno;
}

static int dial_next(Links *links, Link *link)
{
    Address address = link->untried.items[0];
    memmove(link->untried.items, link->untried.items + 1, --link->untried.count * sizeof address);
    SocketAddress target = socket_address((Endpoint){address, link->proxy ? link->proxy->port : link->port});
    link->dialled = address;
    fd_close(&link->outer.fd);
    link->outer.fd = socket(target.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link->outer.fd < 0 || (connect(link->outer.fd, &target.any, sizeof target) != 0 && errno != EINPROGRESS) ||
        !adopt(links, link, &link->outer))
        return errno;
    set_deadline(links, link, link->untried.count ? NEXT_ADDRESS_SECONDS : DIALLING_SECONDS);
    return progress_of(link);
}

static void find_proxy(Links *links, Link *link)
{
    if (parse_address(link->proxy->host, link->untried.items)) {
        link->untried.count = 1;
    } else {
        /* Looking it up again after a failure would never end. */
        const Name *name = lookup_proxy(links->resolver, link->proxy, !link->deadline);
        link->deadline = INFINITY;
        if (name->is_pending)
            return;
        link->untried = name->addresses;
    }
    link->state = LINK_DIALLING;
}

/* A slow address is given up only for one that does not fail at once. */
static int try_addresses(Links *links, Link *link)
{
    int cause = link->outer.fd < 0 ? EHOSTUNREACH : progress_of(link);
    SCOPED_FD slow = cause == ETIMEDOUT && link->untried.count ? fd_take(&link->outer.fd) : -1;
    Address slow_address = link->dialled;
    while (cause && cause != EINPROGRESS && link->untried.count)
        cause = dial_next(links, link);
    if (slow < 0 || !cause || cause == EINPROGRESS)
        return cause;
    fd_close(&link->outer.fd);
    link->outer.fd = fd_take(&slow);
    link->dialled = slow_address;
    set_deadline(links, link, DIALLING_SECONDS);
    return progress_of(link);
}

static int ask_proxy(const Link *link)
{
    SCOPED_ARENA arena = {0};
    Text request = link->proxy->is_socks ? socks_request(&arena, link->socks_step, link->proxy, link->host, link->port)
                                         : tunnel_request(&arena, link->proxy, link->host, link->port);
    return send(link->outer.fd, request.start, request.length, MSG_NOSIGNAL) == (ssize_t)request.length ? 0
                                                                                                        : ECONNRESET;
}

/* Like tunnel, it returns 0 to go on or to wait, or else an errno. */
static int dial(Links *links, Link *link)
{
    int cause = try_addresses(links, link);
    if (cause)
        return cause == EINPROGRESS ? 0 : cause;
    link->state = link->proxy ? LINK_TUNNELLING : LINK_OPEN;
    if (!link->proxy)
        return 0;
    set_deadline(links, link, DIALLING_SECONDS);
    return ask_proxy(link);
}

static int await_proxy(const Link *link)
{
    return link->down.has_ended ? ECONNRESET : monotonic_now() < link->deadline ? 0 : ETIMEDOUT;
}

static int tunnel_by_socks(Link *link, const char **problem)
{
    while (link->socks_step != SOCKS_OPEN) {
        SocksReply reply = read_socks_reply(link->socks_step, link->proxy, queue_content(&link->down.held));
        *problem = reply.problem;
        if (reply.problem)
            return EPROTO;
        if (!reply.length && !flow_hold(&link->down, &link->outer, SIZE_MAX))
            return await_proxy(link);
        if (!reply.length)
            continue;
        queue_drop(&link->down.held, reply.length);
        link->socks_step = reply.next;
        if (reply.next != SOCKS_OPEN && ask_proxy(link) != 0)
            return ECONNRESET;
    }
    link->state = LINK_OPEN;
    return 0;
}

/* Nothing of the proxy's own reply reaches the payload. */
static int tunnel(Link *link, int *status)
{
    size_t length = 0;
    while (!(*status = read_tunnel_reply(queue_content(&link->down.held), &length)))
        if (!flow_hold(&link->down, &link->outer, SIZE_MAX))
            return await_proxy(link);
    if (*status / 100 != 2)
        return EPROTO;
    queue_drop(&link->down.held, length);
    link->state = LINK_OPEN;
    return 0;
}

/* Returns false, with errno set, if the link is gone. */
static bool establish(Links *links, Link *link)
{
    SCOPED_ARENA arena = {0};
    int status = 0;
    const char *problem = NULL;
    if (link->state == LINK_WAITING)
        find_proxy(links, link);
    int cause = link->state == LINK_DIALLING ? dial(links, link) : 0;
    if (link->state == LINK_TUNNELLING && !cause)
        cause = link->proxy->is_socks ? tunnel_by_socks(link, &problem) : tunnel(link, &status);
    if (!cause)
        return true;
    link_close(links, link,
               problem       ? problem
               : status > 0  ? arena_format(&arena, "the proxy answered with the status %d", status)
               : link->proxy ? arena_format(&arena, "the proxy: %s", strerror(cause))
                             : strerror(cause));
    errno = cause;
    return false;
}

Link *link_open(Links *links, const char *host, unsigned port, Addresses addresses, const Proxy *proxy)
{
    unsigned slot = 0;
    while (slot < links->slots_used && links->slots[slot])
        slot++;
    if (slot == LINKS_MAX) {
        relay_exceed(links->relay, "held more than 2,048 connections open at once");
        errno = EMFILE;
        return NULL;
    }
    Link *link = links->slots[slot] = memory_or_exit(malloc(sizeof *link));
    Address literal;
    links->slots_used = MAX(links->slots_used, slot + 1);
    *link = (Link){.slot = slot,
                   .state = proxy ? LINK_WAITING : LINK_DIALLING,
                   .port = port,
                   .proxy = proxy,
                   .untried = addresses,
                   .awaits_hello =
                       !parse_address(host, &literal) || links->relay->inspector || links->relay->access.denied.count,
                   .inner = {-1},
                   .outer = {-1},
                   .up = FLOW_NEW,
                   .down = FLOW_NEW,
                   .account = links->relay->account};
    memcpy(link->host, host, strnlen(host, HOST_NAME_BYTES_MAX));
    link->inspection = inspection_open(links->relay, link->host, port, &link->inner, &link->outer);
    link->account->open_links++;
    add_entry(link);
    if (!proxy || !proxy->problem)
        return establish(links, link) ? link : NULL;
    link_close(links, link, proxy->problem);
    errno = ENETUNREACH;
    return NULL;
}

bool link_attach(Links *links, Link *link, int inner)
{
    link->inner.fd = inner;
    if (inner >= 0 && adopt(links, link, &link->inner))
        return true;
    int cause = errno;
    link_close(links, link, strerror(cause));
    errno = cause;
    return false;
}

/* An address may be any server's, but must not lead round what the policy says of a name. */
static bool may_ask_for(const RelayContext *relay, const Link *link, const char *name)
{
    Address literal;
    return equal(name, link->host) || (parse_address(link->host, &literal) && !is_ruled(relay, name, link->port) &&
                                       !access_denies_name(&relay->access, name, link->port));
}

/* Holds the payload's first bytes back until they have shown which server they are for. False if the link is gone. */
static bool inspect_hello(Links *links, Link *link)
{
    SCOPED_ARENA arena = {0};
    Text name;
    HelloState state = HELLO_INCOMPLETE;
    while (state == HELLO_INCOMPLETE && flow_hold(&link->up, &link->inner, SIZE_MAX))
        state = read_client_hello(&arena, queue_content(&link->up.held), link->port == HTTPS_PORT, &name);
    if (state == HELLO_INCOMPLETE && !link->up.has_ended)
        return true;
    /* One byte may be all that another protocol has to say. */
    if (state == HELLO_INCOMPLETE && link->up.held.length > 1)
        state = HELLO_MALFORMED;
    const char *named = state == HELLO_READ && name.length ? plain_host_name(&arena, name) : link->host;
    const char *target = format_host_port(&arena, link->host, link->port);
    const char *other = format_host_port(&arena, named, link->port);
    if (state != HELLO_MALFORMED && may_ask_for(links->relay, link, named)) {
        link->awaits_hello = !relay_spend(links->relay, link->up.taken);
        return true;
    }
    bool is_name = state != HELLO_MALFORMED && is_host_name(named);
    bool is_denied = is_name && access_denies_name(&links->relay->access, named, link->port);
    const char *why =
        is_denied ? denial_message(&arena, arena_format(&arena, "TLS asks for the server %s, which", named))
        : is_name ? arena_format(&arena, "TLS asks for the server %s on a connection to %s", named, link->host)
                  : arena_format(&arena, "the TLS greeting to %s names no server plainly", link->host);
    relay_refuse(links->relay, is_name ? other : target, why,
                 is_name && !is_denied && !is_ruled(links->relay, named, link->port)
                     ? arena_format(&arena, "--allow-host %s, with a connection to that name,", other)
                     : NULL);
    link_close(links, link, why);
    return false;
}

static bool pump_up(Links *links, Link *link)
{
    uint64_t before = link->up.taken;
    uint64_t limit = links->relay->setup->limits.upload;
    size_t most = MIN(limit - MIN(link->account->sent, limit), TURN_BYTES);
    bool has_more = flow_pump(&link->up, &link->inner, &link->outer, most, links->empty_pipe);
    relay_spend(links->relay, link->up.taken - before);
    /* At the limit, the end of the stream may still pass. A byte may not. */
    if (has_more && !most && flow_hold(&link->up, &link->inner, 1) && !relay_spend(links->relay, 1)) {
        flow_close(&link->up);
        link->inner.was_reset = true;
    }
    return has_more && (most || link->up.has_ended);
}

/* A reset drops what is unsent, so the end that is left gets all that came before it first. */
static bool is_flushed(const Links *links, Link *link, End *left)
{
    if (left->is_broken || !is_connected(left) || !queued(left->fd, SIOCOUTQNSD))
        return true;
    bool is_watched = link->is_flushing ||
                      (set_option(left->fd, TCP_NOTSENT_LOWAT, 1) && watch_end(links, link, left, EPOLL_CTL_MOD));
    link->is_flushing = true;
    return !is_watched;
}

static bool has_outlived(const Links *links, Link *link, const End *broken, const Flow *last, End *left)
{
    return broken->is_broken && last->is_done && is_flushed(links, link, left);
}

static void ask_for_another_turn(Links *links, Link *link)
{
    if (!watch_end(links, link, &link->inner, EPOLL_CTL_MOD) || !watch_end(links, link, &link->outer, EPOLL_CTL_MOD))
        link_close(links, link, strerror(errno));
}

static void serve_inspected(Links *links, Link *link)
{
    Progress progress = link->down.held.length
                            ? (Progress){.is_done = true, "the server spoke first, so it is not HTTP"}
                            : inspection_serve(link->inspection);
    link->up.delivered += progress.sent;
    link->down.delivered += progress.received;
    link->deadline = progress.deadline;
    links->next_deadline = fmin(links->next_deadline, link->deadline ? link->deadline : INFINITY);
    End *left = link->inner.was_reset ? &link->outer : progress.failure ? &link->inner : NULL;
    if (progress.is_done && (!left || is_flushed(links, link, left)))
        link_close(links, link, progress.failure);
    else if (progress.has_more)
        ask_for_another_turn(links, link);
}

static void link_serve(Links *links, Link *link)
{
    links->relay->account = link->account;
    if ((link->state != LINK_OPEN && !establish(links, link)) || link->state != LINK_OPEN)
        return;
    if (link->inspection) {
        serve_inspected(links, link);
        return;
    }
    if (link->awaits_hello && !inspect_hello(links, link))
        return;
    bool has_more = !link->awaits_hello && pump_up(links, link);
    has_more |= flow_pump(&link->down, &link->outer, &link->inner, TURN_BYTES, links->empty_pipe);
    if (has_outlived(links, link, &link->outer, &link->down, &link->inner))
        link_close(links, link, link->outer.was_reset ? strerror(ECONNRESET) : NULL);
    else if (has_outlived(links, link, &link->inner, &link->up, &link->outer) ||
             (link->up.is_done && link->down.is_done && !link->inner.was_reset && !link->outer.was_reset))
        link_close(links, link, NULL);
    else if (has_more)
        ask_for_another_turn(links, link);
}

Links links_new(RelayContext *relay, Resolver *resolver)
{
    return (Links){relay, resolver, arena_alloc(relay->arena, LINKS_MAX, sizeof(Link *)), .next_deadline = INFINITY,
                   .empty_pipe = {-1, -1}};
}

void links_serve(Links *links, size_t slot)
{
    if (links->slots[slot])
        link_serve(links, links->slots[slot]);
}

static bool is_unopened(const Link *link)
{
    return link && (link->state != LINK_OPEN || (link->inspection && link->deadline));
}

void links_serve_unopened(Links *links)
{
    links->next_deadline = INFINITY;
    for (unsigned slot = 0; slot < links->slots_used; slot++) {
        if (is_unopened(links->slots[slot]))
            link_serve(links, links->slots[slot]);
        if (is_unopened(links->slots[slot]))
            links->next_deadline = fmin(links->next_deadline, links->slots[slot]->deadline);
    }
}

unsigned links_backlog(const Links *links)
{
    unsigned count = 0;
    for (unsigned slot = 0; slot < links->slots_used; slot++)
        count += links->slots[slot] && link_has_backlog(links->slots[slot]);
    return count;
}

void links_settle(const Links *links, RelayAccount *account)
{
    links->relay->account = account;
    for (unsigned slot = 0; slot < links->slots_used; slot++) {
        Link *link = links->slots[slot];
        if (link && link->account == account) {
            inspection_settle(link->inspection);
            update_entry(link, NULL);
        }
    }
}

void links_list_anew(const Links *links, RelayAccount *account)
{
    arena_free(&account->arena);
    *account = (RelayAccount){account->hooks, .open_links = account->open_links};
    for (unsigned slot = 0; slot < links->slots_used; slot++)
        if (links->slots[slot] && links->slots[slot]->account == account)
            add_entry(links->slots[slot]);
}

void links_close(Links *links)
{
    for (unsigned slot = 0; slot < links->slots_used; slot++) {
        Link *link = links->slots[slot];
        if (link)
            link_close(links, link,
                       link_has_backlog(link)     ? "the run ended before all that it had sent was delivered"
                       : link->state != LINK_OPEN ? "the run ended before the connection was made"
                                                  : NULL);
    }
    fd_close(&links->empty_pipe[0]);
    fd_close(&links->empty_pipe[1]);
}
