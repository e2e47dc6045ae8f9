/* Questions to the jail's name server, as one datagram or as a stream. Nothing is looked up. */
#include "fuzz.h"

#include "base/fd.h"
#include "relay/dns.h"
#include "relay/stub.h"
#include "relay/wire.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEADER_BYTES = 12, RECORD_BYTES = 16, STREAM_BYTES_MAX = 4096 };

/* The linker puts these in place of lookup_name and join_payload. */
Name *pretend_lookup_name(Resolver *resolver, const char *text);
int pretend_join_payload(int listener, int socket);

Name *pretend_lookup_name(Resolver *resolver, const char *text)
{
    REQUIRE(is_host_name(text) && (equal(text, "example.com") || ends_with(text, ".test")));
    Name *name = NEW(resolver->relay->arena, Name);
    *name = (Name){resolver, arena_string(resolver->relay->arena, text), .addresses.count = strlen(text) % 2,
                   .is_pending = true};
    LIST_ADD(resolver->relay->arena, &resolver->numbered, name);
    return name;
}

int pretend_join_payload(int listener, int socket)
{
    (void)listener;
    return dup(socket);
}

static void note_refusal(void *context, const char *target, const char *message)
{
    (void)context;
    REQUIRE(is_host_name(target) && strstr(message, target));
}

static void ask_in_a_datagram(Arena *arena, Text packet)
{
    DnsQuery query;
    if (!dns_parse(arena, packet, &query))
        return;
    REQUIRE(query.echo.start == packet.start && query.echo.length <= packet.length);
    REQUIRE(!query.name == (query.problem != DNS_OK));
    REQUIRE(!query.name || (strlen(query.name) <= HOST_NAME_BYTES_MAX &&
                            !query.name[strspn(query.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.?")]));
    Text answer = dns_answer(arena, query.echo, query.problem, query.problem ? NULL : &(Address){0});
    REQUIRE(answer.length <= DNS_PACKET_MAX && answer.length <= packet.length + RECORD_BYTES);
    REQUIRE(memcmp(answer.start, packet.start, 2) == 0);
    /* Else two stubs could keep each other busy. */
    REQUIRE(!dns_parse(arena, answer, &query));
}

static void require_whole_answers(int socket)
{
    static char bytes[4 * STREAM_BYTES_MAX];
    ssize_t count = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT);
    for (Wire wire = {{bytes, count < 0 ? 0 : (size_t)count}}; wire.rest.length;) {
        Text answer = wire_counted(&wire, 2);
        REQUIRE(answer.length >= HEADER_BYTES && answer.length <= DNS_PACKET_MAX && answer.start[2] & 0x80);
    }
}

static void ask_in_a_stream(Arena *arena, Text bytes)
{
    RelaySetup setup = {.limits.upload = UINT64_MAX,
                        NETWORK_ALLOWLIST,
                        list_split(arena, "example.com *.test:8000-8010 192.0.2.0/24", " "),
                        .stub = -1,
                        -1};
    RelayAccount account = {{.on_refusal = note_refusal}};
    RelayContext relay = {&setup,
                          &account,
                          arena,
                          access_of(arena, setup.network, setup.allowed_hosts, setup.denied_hosts, (StringList){0}),
                          proxies_from_environment(arena),
                          epoll_create1(EPOLL_CLOEXEC)};
    Resolver resolver = {&relay};
    Stub server = {&relay, &resolver, &account};
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    SCOPED_FD payload = ends[0];
    SCOPED_FD stub = ends[1];
    REQUIRE(stub_connect(&server, stub, &account) == 0 && write_all(payload, bytes));
    for (size_t served = 0; served < bytes.length; served += DNS_PACKET_MAX)
        stub_serve_stream(&server, 0);
    FOR_EACH (name, resolver.numbered)
        (*name)->is_pending = false;
    stub_answer_waiting(&server);
    REQUIRE(!server.questions.count);
    require_whole_answers(payload);
    stub_close(&server);
    fd_close(&relay.events);
    arena_free(&account.arena);
}

void fuzz(Arena *arena, Text input)
{
    if (take_choice(&input, 2))
        ask_in_a_datagram(arena, input);
    else if (input.length <= STREAM_BYTES_MAX)
        ask_in_a_stream(arena, input);
}
