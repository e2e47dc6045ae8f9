/*
 * Both sides of a connection whose HTTP the relay reads. The input is a run of parts, each with its side and its
 * length. What comes out is read again, as a server and a client would.
 */
#include "fuzz.h"

#include "relay/http/exchange.h"

#include <sys/param.h>

#define VALUE "real/secret+1234"
#define STAND_IN "jailexecSTANDIN0"
#define HOST "a.example.com"

static void ignore_refusal(void *context, const char *target, const char *message)
{
    (void)context;
    REQUIRE(strlen(target) < SENTENCE_BYTES_MAX && strlen(message) < SENTENCE_BYTES_MAX);
}

static bool has_value(Text text)
{
    return memmem(text.start, text.length, VALUE, strlen(VALUE));
}

typedef struct {
    Message message;
    Builder body;
} Listener;

/* Every request that the server gets is one that the rule allows. */
static bool check_request(void *context)
{
    Message *request = &((Listener *)context)->message;
    const char *target = builder_string(&request->target);
    const char *path = arena_copy(&request->arena, target, strcspn(target, "?"));
    const char *why = NULL;
    const char *plain = normalise_http_path(&request->arena, text_of(path), &why);
    StringList hosts = header_items(&request->arena, request, "host");
    REQUIRE(request->parser.method == HTTP_GET || request->parser.method == HTTP_POST);
    REQUIRE(plain && (equal(plain, "/open") || starts_with(plain, "/open/")) && !strstr(plain, "/../"));
    REQUIRE(hosts.count == 1 && starts_with(hosts.items[0], HOST));
    return true;
}

static bool accept_head(void *context)
{
    Message *response = &((Listener *)context)->message;
    unsigned status = response->parser.status_code;
    response->has_no_body = status / 100 == 1 || status == 204 || status == 304;
    return true;
}

static void keep_body(void *context, Text bytes)
{
    builder_add(&((Listener *)context)->body, bytes);
}

/* It stops at an upgrade. */
static void read_again(Arena *arena, Text bytes, llhttp_type_t type)
{
    Listener listener = {0};
    for (bool goes_on = true; goes_on && bytes.length;) {
        listener.body = (Builder){.arena = arena};
        message_begin(&listener.message, type,
                      (MessageHooks){&listener, type == HTTP_REQUEST ? check_request : accept_head, keep_body});
        const char *problem = message_read(&listener.message, &bytes);
        REQUIRE(type == HTTP_REQUEST ? !problem : !has_value(builder_text(&listener.body)));
        goes_on = !problem && !listener.message.parser.upgrade && listener.message.parser.status_code != 101;
    }
    arena_free(&listener.message.arena);
}

void fuzz(Arena *arena, Text input)
{
    Error error;
    HttpPolicy policy;
    InspectionSetup given = {0};
    RelaySetup setup = {.limits.upload = UINT64_MAX};
    RelayAccount account = {{NULL, ignore_refusal}};
    RelayContext relay = {&setup, &account, arena};
    Builder from_client = {.arena = arena};
    Exchange exchange;
    LIST_ADD(arena, &given.credentials, (Credential){"KEY=" HOST, VALUE, STAND_IN});
    LIST_ADD(arena, &given.http_rules, "GET,POST " HOST "/open/**");
    REQUIRE(http_policy_of(arena, &given, &policy, &error));
    exchange_open(&exchange, &relay, (Destination){&policy, HOST, HTTPS_PORT, true, true});
    for (bool has_ended[2] = {0}; input.length;) {
        size_t side = take_choice(&input, 2);
        size_t wanted = take_choice(&input, 256);
        Text part = exact_copy(arena, (Text){input.start, MIN(wanted, input.length)});
        input = text_after(input, part.length);
        if (has_ended[side])
            continue;
        has_ended[side] = !part.length;
        builder_add(&from_client, side ? text_of("") : part);
        if (side && !part.length && input.length % 2)
            exchange_lose_server(&exchange);
        else
            (side ? exchange_take_server : exchange_take_client)(&exchange, part);
    }
    exchange_settle(&exchange);
    /* A refusal quotes the request, so a client that knows the value can see it there. */
    if (!has_value(builder_text(&from_client))) {
        read_again(arena, queue_content(&exchange.to_server), HTTP_REQUEST);
        read_again(arena, queue_content(&exchange.to_client), HTTP_RESPONSE);
        FOR_EACH (request, account.traffic.requests)
            REQUIRE(!has_value(text_of(request->path)));
    }
    exchange_close(&exchange);
    arena_free(&account.arena);
}
