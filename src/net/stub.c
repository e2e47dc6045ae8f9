/* The jail's name server. Only allowed names go further, and of a question nothing but its name. */
#include "net/parts.h"

#include "net/dns.h"

#include <sys/socket.h>

enum { ECHO_BYTES_MAX = 288, QUESTIONS_AT_ONCE = 64, WAITING_MAX = 2 * LINKS_MAX };

struct Question {
    const Name *name;
    SocketAddress sender;
    size_t length;
    char echo[ECHO_BYTES_MAX];
};

bool is_left_to_proxy(const Relay *relay, const char *name, unsigned port)
{
    /* Nobody means such a name by "public", and the proxy would look for it in its own network. */
    const char *last_dot = strrchr(name, '.');
    bool is_internal =
        !last_dot || is_word_in(last_dot + 1, "localhost localdomain local internal lan home corp arpa svc");
    return proxy_for(&relay->proxies, name, port) && (!is_internal || access_lists_name(&relay->access, name, port));
}

/* A reply that does not fit is lost, as on any network. */
static void reply(const Relay *relay, const SocketAddress *sender, Text echo, DnsCode code, const Address *address)
{
    SCOPED_ARENA arena = {0};
    Text answer = dns_answer(&arena, echo, code, address);
    (void)sendto(relay->setup.stub, answer.start, answer.length, MSG_DONTWAIT, &sender->any, sizeof sender->v4);
}

static void reply_for(const Relay *relay, const SocketAddress *sender, Text echo, const Name *name)
{
    if (name->addresses.count || is_left_to_proxy(relay, name->text, ANY_PORT))
        reply(relay, sender, echo, DNS_OK, &name->stand_in);
    else
        reply(relay, sender, echo, name->is_unknown ? DNS_NO_SUCH_NAME : DNS_FAILED, NULL);
}

/* A question for which there is no room is dropped, and its asker tries again. */
static void look_up(Relay *relay, const SocketAddress *sender, const DnsQuery *query)
{
    const Name *name = lookup_name(relay, query->name);
    if (name && !name->is_pending) {
        reply_for(relay, sender, query->echo, name);
    } else if (name && relay->questions.count < WAITING_MAX) {
        Question question = {name, *sender, query->echo.length};
        memcpy(question.echo, query->echo.start, query->echo.length);
        LIST_ADD(&relay->arena, &relay->questions, question);
    }
}

static void answer(Relay *relay, Arena *arena, const SocketAddress *sender, const DnsQuery *query)
{
    if (query->problem) {
        reply(relay, sender, query->echo, query->problem, NULL);
        return;
    }
    /* Servers ask for the name of their own address as they start. */
    bool is_name =
        is_host_name(query->name) && !ends_with(query->name, ".in-addr.arpa") && !ends_with(query->name, ".ip6.arpa");
    bool is_allowed = is_name && access_allows_name(&relay->access, query->name, ANY_PORT);
    if (is_name && !is_allowed)
        relay_refuse(relay, query->name, arena_format(arena, "%s is not on the allowlist", query->name),
                     arena_format(arena, "--allow-host %s", query->name));
    if (is_allowed && query->type == DNS_TYPE_A && relay_spend(relay, strlen(query->name)))
        look_up(relay, sender, query);
    else
        reply(relay, sender, query->echo, is_allowed ? DNS_OK : DNS_NO_SUCH_NAME, NULL);
}

void stub_serve(Relay *relay)
{
    for (int turn = 0; turn < QUESTIONS_AT_ONCE; turn++) {
        SCOPED_ARENA arena = {0};
        char packet[DNS_PACKET_MAX];
        SocketAddress sender;
        socklen_t size = sizeof sender;
        ssize_t length = recvfrom(relay->setup.stub, packet, sizeof packet, MSG_DONTWAIT, &sender.any, &size);
        DnsQuery query;
        if (length < 0)
            return;
        if (dns_parse(&arena, (Text){packet, (size_t)length}, &query) && relay_start(relay))
            answer(relay, &arena, &sender, &query);
    }
}

void stub_answer_waiting(Relay *relay)
{
    size_t waiting = 0;
    FOR_EACH (question, relay->questions) {
        if (question->name->is_pending)
            relay->questions.items[waiting++] = *question;
        else
            reply_for(relay, &question->sender, (Text){question->echo, question->length}, question->name);
    }
    relay->questions.count = waiting;
}
