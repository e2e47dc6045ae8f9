/* The first bytes of a connection: the payload's TLS greeting, and the upstream proxy's answer. */
#include "fuzz.h"

#include "policy/host.h"
#include "relay/proxy.h"
#include "relay/tls.h"

/* However the bytes are cut into packets, a name that was read stays the name. */
static void read_greeting(Arena *arena, Text bytes, Text first_packet, bool expects_tls)
{
    Text name;
    Text early_name;
    HelloState state = read_client_hello(arena, bytes, expects_tls, &name);
    HelloState early = read_client_hello(arena, first_packet, expects_tls, &early_name);
    REQUIRE(state != HELLO_INCOMPLETE || bytes.length < HELLO_BYTES_MAX);
    REQUIRE(early != HELLO_READ || (state == HELLO_READ && text_is(name, text_copy(arena, early_name))));
    REQUIRE(!expects_tls || early == HELLO_INCOMPLETE || early == state);
    if (state != HELLO_READ)
        return;
    REQUIRE(name.length < bytes.length && !memchr(name.start, '\0', name.length));
    const char *host = plain_host_name(arena, name);
    REQUIRE(!is_host_name(host) || (strlen(host) <= HOST_NAME_BYTES_MAX && !strpbrk(host, " \r\n:/@")));
}

static void read_answer(Text bytes, Text first_packet)
{
    size_t length = 0;
    size_t early_length = 0;
    int status = read_tunnel_reply(bytes, &length);
    int early = read_tunnel_reply(first_packet, &early_length);
    REQUIRE(status >= TUNNEL_MALFORMED && status <= 999);
    REQUIRE(early <= TUNNEL_INCOMPLETE || (early == status && early_length == length));
    if (status > TUNNEL_INCOMPLETE)
        REQUIRE(length <= bytes.length && text_starts_with(text_after(bytes, length - 4), "\r\n\r\n"));
}

void fuzz(Arena *arena, Text input)
{
    size_t share = take_choice(&input, UINT8_MAX + 1);
    Text first_packet = exact_copy(arena, (Text){input.start, input.length * share / UINT8_MAX});
    read_greeting(arena, input, first_packet, true);
    read_greeting(arena, input, first_packet, false);
    read_answer(input, first_packet);
}
