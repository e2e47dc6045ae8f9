#include "relay/stub.h"

#include "base/fd.h"
#include "relay/dns.h"
#include "relay/join.h"
#include "relay/wire.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { ECHO_BYTES_MAX = 288, QUESTIONS_AT_ONCE = 64, WAITING_MAX = 2 * LINKS_MAX, ASKERS_MAX = LINKS_MAX };

/* A UDP socket of the payload's, and the command that connected it. */
struct Asker {
    unsigned port;
    RelayAccount *account;
};

/* Questions over TCP, each after its length. */
struct Stream {
    int fd; /* -1 in a free slot */
    uint64_t serial;
    RelayAccount *account;
    Queue received;
};

typedef struct {
    SocketAddress address;
    uint64_t serial; /* of its stream; 0 for UDP */
    size_t slot;
} Sender;

struct Question {
    const Name *name;
    Sender sender;
    size_t length;
    char echo[ECHO_BYTES_MAX];
};

/* A reply that does not fit is lost, as on any network. */
static void reply(const Stub *stub, const Sender *sender, Text echo, DnsCode code, const Address *address)
{
    SCOPED_ARENA arena = {0};
    Text answer = dns_answer(&arena, echo, code, address);
    if (!sender->serial) {
        (void)sendto(stub->relay->setup->stub, answer.start, answer.length, MSG_DONTWAIT, &sender->address.any,
                     sizeof sender->address.v4);
    } else if (stub->streams.items[sender->slot].serial == sender->serial) {
        Builder framed = {.arena = &arena};
        builder_add(&framed, (Text){(char[]){(char)(answer.length >> 8), (char)answer.length}, 2});
        builder_add(&framed, answer);
        (void)send(stub->streams.items[sender->slot].fd, framed.bytes, framed.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

static void reply_for(const Stub *stub, const Sender *sender, Text echo, const Name *name)
{
    if (name->addresses.count || is_left_to_proxy(stub->relay, name->text, ANY_PORT))
        reply(stub, sender, echo, DNS_OK, &name->stand_in);
    else
        reply(stub, sender, echo, name->is_unknown ? DNS_NO_SUCH_NAME : DNS_FAILED, NULL);
}

/* A question for which there is no room is dropped, and its asker tries again. */
static void look_up(Stub *stub, const Sender *sender, const DnsQuery *query)
{
    const Name *name = lookup_name(stub->resolver, query->name);
    if (name && !name->is_pending) {
        reply_for(stub, sender, query->echo, name);
    } else if (name && stub->questions.count < WAITING_MAX) {
        Question question = {name, *sender, query->echo.length};
        memcpy(question.echo, query->echo.start, query->echo.length);
        LIST_ADD(stub->relay->arena, &stub->questions, question);
    }
}

static void answer(Stub *stub, Arena *arena, const Sender *sender, const DnsQuery *query)
{
    if (query->problem) {
        reply(stub, sender, query->echo, query->problem, NULL);
        return;
    }
    /* Servers ask for the name of their own address as they start. */
    bool is_name =
        is_host_name(query->name) && !ends_with(query->name, ".in-addr.arpa") && !ends_with(query->name, ".ip6.arpa");
    bool is_allowed = is_name && access_allows_name(&stub->relay->access, query->name, ANY_PORT);
    /* The jail's own name has only an IPv4 address in its hosts file, so other kinds are asked of us. */
    bool may_be_own = query->type != DNS_TYPE_A && !strchr(query->name, '.');
    if (is_name && !may_be_own && access_denies_name(&stub->relay->access, query->name, ANY_PORT))
        relay_refuse(stub->relay, query->name, denial_message(arena, query->name), NULL);
    else if (is_name && !is_allowed && !may_be_own)
        relay_refuse(stub->relay, query->name, arena_format(arena, "%s is not on the allowlist", query->name),
                     arena_format(arena, "--allow-host %s", query->name));
    if (is_allowed && query->type == DNS_TYPE_A && relay_spend(stub->relay, strlen(query->name)))
        look_up(stub, sender, query);
    else
        reply(stub, sender, query->echo, is_allowed ? DNS_OK : DNS_NO_SUCH_NAME, NULL);
}

int stub_expect(Stub *stub, int socket, RelayAccount *account)
{
    SocketAddress own = {.v6 = {0}};
    Endpoint source;
    if (getsockname(socket, &own.any, &(socklen_t){sizeof own}) != 0)
        return errno;
    if (!endpoint_of(&own, &source))
        return EINVAL;
    /* A resolver asks at once and closes its socket, so the oldest entry is the one to give up. */
    if (stub->askers.count == ASKERS_MAX)
        memmove(stub->askers.items, stub->askers.items + 1, --stub->askers.count * sizeof(Asker));
    LIST_ADD(stub->relay->arena, &stub->askers, (Asker){source.port, account});
    return 0;
}

/* Ports are given out again, so the newest entry counts. */
static RelayAccount *account_at(const Stub *stub, const SocketAddress *address)
{
    for (size_t index = stub->askers.count; index--;)
        if (stub->askers.items[index].port == ntohs(address->v4.sin_port))
            return stub->askers.items[index].account;
    return stub->unclaimed;
}

void stub_forget(Stub *stub, const RelayAccount *account)
{
    FOR_EACH (asker, stub->askers)
        asker->account = asker->account == account ? stub->unclaimed : asker->account;
    FOR_EACH (stream, stub->streams)
        stream->account = stream->account == account ? stub->unclaimed : stream->account;
}

void stub_serve(Stub *stub)
{
    for (int turn = 0; turn < QUESTIONS_AT_ONCE; turn++) {
        SCOPED_ARENA arena = {0};
        char packet[DNS_PACKET_MAX];
        Sender sender = {.serial = 0};
        socklen_t size = sizeof sender.address;
        ssize_t length =
            recvfrom(stub->relay->setup->stub, packet, sizeof packet, MSG_DONTWAIT, &sender.address.any, &size);
        DnsQuery query;
        if (length < 0)
            return;
        stub->relay->account = account_at(stub, &sender.address);
        if (dns_parse(&arena, (Text){packet, (size_t)length}, &query))
            answer(stub, &arena, &sender, &query);
    }
}

int stub_connect(Stub *stub, int socket, RelayAccount *account)
{
    size_t slot = 0;
    while (slot < stub->streams.count && stub->streams.items[slot].fd >= 0)
        slot++;
    if (slot == LINKS_MAX)
        return ECONNREFUSED;
    SCOPED_FD fd = join_payload(stub->relay->setup->listener, socket);
    if (fd < 0 || epoll_ctl(stub->relay->events, EPOLL_CTL_ADD, fd,
                            &(struct epoll_event){EPOLLIN, {.u64 = STREAM_EVENT + slot}}) != 0)
        return errno;
    if (slot == stub->streams.count)
        LIST_ADD(stub->relay->arena, &stub->streams, (Stream){0});
    stub->streams.items[slot] = (Stream){fd_take(&fd), ++stub->streams_made, account};
    return 0;
}

static void close_stream(Stream *stream)
{
    fd_close(&stream->fd);
    queue_free(&stream->received);
    stream->serial = 0;
}

void stub_serve_stream(Stub *stub, size_t slot)
{
    Stream *stream = &stub->streams.items[slot];
    char bytes[DNS_PACKET_MAX];
    ssize_t count = recv(stream->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    stub->relay->account = stream->account;
    if (count > 0)
        queue_add(&stream->received, (Text){bytes, (size_t)count});
    for (Wire wire = {queue_content(&stream->received)}; wire.rest.length;) {
        SCOPED_ARENA arena = {0};
        DnsQuery query;
        Text packet = wire_counted(&wire, 2);
        if (wire.is_short)
            break;
        if (dns_parse(&arena, packet, &query))
            answer(stub, &arena, &(Sender){.serial = stream->serial, .slot = slot}, &query);
        queue_drop(&stream->received, packet.length + 2);
    }
    if (!count || (count < 0 && errno != EAGAIN) || stream->received.length > DNS_PACKET_MAX)
        close_stream(stream);
}

void stub_close(Stub *stub)
{
    FOR_EACH (stream, stub->streams)
        close_stream(stream);
}

void stub_answer_waiting(Stub *stub)
{
    size_t waiting = 0;
    FOR_EACH (question, stub->questions) {
        if (question->name->is_pending)
            stub->questions.items[waiting++] = *question;
        else
            reply_for(stub, &question->sender, (Text){question->echo, question->length}, question->name);
    }
    stub->questions.count = waiting;
}
