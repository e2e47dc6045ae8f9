#include "relay/http/exchange.h"

#define KNOWN_CODINGS "br compress deflate gzip x-compress x-gzip zstd"

enum { SWITCHING = 101, NO_CONTENT = 204, NOT_MODIFIED = 304, FORBIDDEN = 403, BAD_GATEWAY = 502 };

static void list_request(Exchange *exchange, unsigned status)
{
    RelayAccount *account = exchange->relay->account;
    if (!exchange->request.has_head || exchange->is_listed)
        return;
    exchange->is_listed = true;
    traffic_add_request(&account->arena, &account->traffic,
                        (HttpRequest){llhttp_method_name(exchange->request.parser.method), exchange->destination.host,
                                      exchange->ruling.path, status, exchange->ruling.credentials});
}

static void cut_off(Exchange *exchange, const char *why)
{
    exchange->is_over = true;
    exchange->failure = why;
}

/* A response that has begun can only be cut off. */
static void answer(Exchange *exchange, unsigned status, const char *message)
{
    Arena *arena = &exchange->request.arena;
    bool is_head = exchange->request.has_head && exchange->request.parser.method == HTTP_HEAD;
    const char *body = arena_format(arena, "jailexec: %s\n", message);
    if (exchange->is_answering) {
        cut_off(exchange, message);
        return;
    }
    queue_add(&exchange->to_client,
              text_of(arena_format(
                  arena,
                  "HTTP/1.1 %u %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n%s",
                  status, status == FORBIDDEN ? "Forbidden" : "Bad Gateway", strlen(body), is_head ? "" : body)));
    list_request(exchange, status);
    exchange->is_over = true;
}

static const char *target_of(Exchange *exchange)
{
    Arena *arena = &exchange->request.arena;
    const Destination *destination = &exchange->destination;
    const char *place = format_host_port(arena, destination->host, destination->port);
    return exchange->request.has_head
               ? arena_format(arena, "%s %s%.*s", llhttp_method_name(exchange->request.parser.method), place,
                              LISTED_PATH_BYTES_MAX, exchange->ruling.path)
               : place;
}

static void refuse(Exchange *exchange, unsigned status, const char *why, const char *flag)
{
    Arena *arena = &exchange->request.arena;
    const char *target = target_of(exchange);
    const char *message = arena_format(arena, "%s %s was refused, as %s",
                                       exchange->request.has_head ? "the request" : "a request to", target, why);
    message = flag ? arena_format(arena, "%s; %s allows it", message, flag) : message;
    relay_refuse(exchange->relay, target, message, NULL);
    answer(exchange, status, message);
}

/* The Basic login that we have made is swapped back whole, so that an echo is what the payload has sent. */
static void choose_swaps(Exchange *exchange)
{
    const Destination *destination = &exchange->destination;
    const Swaps *swaps = &destination->policy->swaps;
    Swap basic = exchange->ruling.basic;
    if (has_credential(destination->policy, destination->host, destination->port))
        exchange->swaps = basic.from.length ? swaps_with(&exchange->request.arena, swaps, basic) : *swaps;
}

static bool send_on(Exchange *exchange, size_t length)
{
    if (!relay_spend(exchange->relay, length))
        cut_off(exchange, "the limit on what may be sent was reached");
    return !exchange->is_over;
}

static bool on_request_head(void *context)
{
    Exchange *exchange = context;
    Ruling *ruling = &exchange->ruling;
    *ruling = rule_on_request(&exchange->destination, &exchange->request);
    ruling->credentials = exchange->obstacle ? NULL : ruling->credentials;
    if (ruling->refusal || exchange->obstacle) {
        refuse(exchange, ruling->refusal ? FORBIDDEN : BAD_GATEWAY,
               ruling->refusal ? ruling->refusal : exchange->obstacle, ruling->flag);
        return false;
    }
    if (ruling->withheld)
        relay_refuse(exchange->relay,
                     format_host_port(&exchange->request.arena, exchange->destination.host, exchange->destination.port),
                     ruling->withheld, NULL);
    if (!send_on(exchange, ruling->head.length))
        return false;
    queue_add(&exchange->to_server, ruling->head);
    exchange->has_sent_credential = exchange->has_sent_credential || ruling->credentials;
    exchange->awaits_response = true;
    choose_swaps(exchange);
    return true;
}

static void on_request_body(void *context, Text bytes)
{
    Exchange *exchange = context;
    if (!exchange->is_over && !message_is_chunked(&exchange->request) &&
        begins_like_a_request(&exchange->body_start, bytes))
        refuse(exchange, FORBIDDEN, "its body begins like a second request; send such a body chunked", NULL);
    if (!exchange->is_over && send_on(exchange, bytes.length))
        add_body(&exchange->request, bytes, &exchange->to_server);
}

/* NULL if we can read the body. Only a known coding is named, as the header could be an echo of the value. */
static const char *why_unreadable(Message *response)
{
    SCOPED_ARENA arena = {0};
    StringList codings = header_items(&arena, response, "content-encoding");
    list_extend(&arena, &codings, header_items(&arena, response, "transfer-encoding"));
    FOR_EACH (coding, codings)
        if (!response->has_no_body && !is_word_in(*coding, "identity chunked"))
            return arena_format(
                &response->arena,
                "its answer is compressed with %s, though we asked for none, and could hide a credential",
                is_word_in(*coding, KNOWN_CODINGS) ? *coding : "an unknown coding");
    return NULL;
}

static void pass_response_head(Exchange *exchange)
{
    SCOPED_ARENA arena = {0};
    const Message *response = &exchange->response;
    Builder head = {.arena = &arena};
    builder_format(&head, "HTTP/1.%d %03d %s\r\n", response->parser.http_minor, response->parser.status_code,
                   builder_string(&response->target));
    FOR_EACH (header, response->headers)
        builder_format(&head, "%s: %s\r\n", header->name, header->value);
    builder_add_string(&head, "\r\n");
    queue_add(&exchange->to_client, scrub(&exchange->scrubber, &exchange->swaps, builder_text(&head), true));
}

static bool is_interim(const Message *response)
{
    return response->parser.status_code / 100 == 1 && response->parser.status_code != SWITCHING;
}

static bool on_response_head(void *context)
{
    Exchange *exchange = context;
    Message *response = &exchange->response;
    unsigned status = response->parser.status_code;
    response->has_no_body = status / 100 == 1 || status == NO_CONTENT || status == NOT_MODIFIED ||
                            exchange->request.parser.method == HTTP_HEAD;
    const char *unreadable = exchange->has_sent_credential ? why_unreadable(response) : NULL;
    if (status == SWITCHING && !exchange->ruling.asks_for_websocket)
        refuse(exchange, BAD_GATEWAY, "the server switched to a protocol that was not asked for", NULL);
    else if (unreadable)
        refuse(exchange, BAD_GATEWAY, unreadable, NULL);
    if (exchange->is_over)
        return false;
    pass_response_head(exchange);
    exchange->is_answering = !is_interim(response);
    if (exchange->is_answering)
        list_request(exchange, status);
    return true;
}

static void pass_response_body(Exchange *exchange, Text bytes, bool is_last)
{
    Text ready = scrub(&exchange->scrubber, &exchange->swaps, bytes, is_last);
    if (ready.length)
        add_body(&exchange->response, ready, &exchange->to_client);
    if (is_last)
        add_body(&exchange->response, text_of(""), &exchange->to_client);
}

static void on_response_body(void *context, Text bytes)
{
    pass_response_body(context, bytes, false);
}

static void await_response(Exchange *exchange)
{
    message_begin(&exchange->response, HTTP_RESPONSE, (MessageHooks){exchange, on_response_head, on_response_body});
}

static void await_request(Exchange *exchange)
{
    message_begin(&exchange->request, HTTP_REQUEST, (MessageHooks){exchange, on_request_head, on_request_body});
    exchange->ruling = (Ruling){0};
    exchange->body_start = (BodyStart){0};
    exchange->swaps = (Swaps){0};
    exchange->is_listed = exchange->is_answering = false;
}

void exchange_open(Exchange *exchange, RelayContext *relay, Destination destination)
{
    *exchange = (Exchange){relay, destination};
    await_request(exchange);
    await_response(exchange);
}

static void read_request(Exchange *exchange)
{
    Message *request = &exchange->request;
    Text rest = queue_content(&exchange->unread);
    const char *problem = message_read(request, &rest);
    queue_drop(&exchange->unread, exchange->unread.length - rest.length);
    if (problem && !exchange->is_over)
        refuse(exchange, FORBIDDEN, arena_format(&request->arena, "it is not plain HTTP/1.1 (%s)", problem), NULL);
    if (request->has_ended && !exchange->is_over)
        add_body(request, text_of(""), &exchange->to_server);
}

/* A server may answer before it has the whole request, so either can end first. */
static void serve_client(Exchange *exchange)
{
    while (!exchange->is_over && !exchange->is_websocket) {
        if (exchange->request.has_ended && !exchange->awaits_response)
            await_request(exchange);
        if (exchange->request.has_ended || !exchange->unread.length)
            return;
        read_request(exchange);
    }
    if (!exchange->is_over && send_on(exchange, exchange->unread.length))
        queue_add(&exchange->to_server, queue_content(&exchange->unread));
    queue_drop(&exchange->unread, exchange->unread.length);
}

bool exchange_wants_client(const Exchange *exchange)
{
    return !exchange->unread.length;
}

bool exchange_is_busy(const Exchange *exchange)
{
    return exchange->awaits_response || exchange->is_websocket || exchange->to_client.length;
}

bool exchange_has_backlog(const Exchange *exchange)
{
    return !exchange->is_over && (exchange->to_server.length || exchange->unread.length);
}

void exchange_take_client(Exchange *exchange, Text bytes)
{
    if (!bytes.length && !exchange->is_over && exchange->request.has_head && !exchange->request.has_ended &&
        exchange->awaits_response)
        cut_off(exchange, "the payload ended the connection within a request");
    queue_add(&exchange->unread, bytes);
    serve_client(exchange);
}

static void end_response(Exchange *exchange)
{
    Message *response = &exchange->response;
    pass_response_body(exchange, text_of(""), true);
    exchange->is_websocket = response->parser.status_code == SWITCHING;
    exchange->awaits_response = is_interim(response);
    await_response(exchange);
}

static void take_end_of_server(Exchange *exchange)
{
    Message *response = &exchange->response;
    if (response->has_head)
        message_finish(response);
    if (response->has_ended)
        end_response(exchange);
    else if (response->has_head)
        cut_off(exchange, "the server ended the connection within an answer");
    exchange->is_over = true;
}

/* What a server sends unasked, such as a 408 before it closes, is for no request. */
void exchange_take_server(Exchange *exchange, Text bytes)
{
    if (!bytes.length && !exchange->is_over)
        take_end_of_server(exchange);
    while (bytes.length && !exchange->is_over && exchange->awaits_response) {
        const char *problem = message_read(&exchange->response, &bytes);
        if (problem && !exchange->is_over)
            answer(exchange, BAD_GATEWAY,
                   arena_format(&exchange->request.arena, "the server's answer is not plain HTTP/1.1 (%s)", problem));
        else if (exchange->response.has_ended)
            end_response(exchange);
    }
    if (bytes.length && !exchange->is_over && !exchange->is_websocket)
        exchange->is_over = true;
    else if (!exchange->is_over && !exchange->swaps.list.count)
        queue_add(&exchange->to_client, bytes);
    else if (!exchange->is_over && !frames_pass(&exchange->frames, &exchange->swaps, bytes, &exchange->to_client))
        cut_off(exchange, "the server sent a WebSocket frame that cannot be read");
    serve_client(exchange);
}

void exchange_lose_server(Exchange *exchange)
{
    if (!exchange->is_over && (exchange->awaits_response || exchange->is_websocket))
        cut_off(exchange, "the server reset the connection");
    exchange_take_server(exchange, text_of(""));
}

void exchange_settle(Exchange *exchange)
{
    list_request(exchange, 0);
}

void exchange_close(Exchange *exchange)
{
    queue_free(&exchange->to_server);
    queue_free(&exchange->to_client);
    queue_free(&exchange->unread);
    arena_free(&exchange->request.arena);
    arena_free(&exchange->response.arena);
    scrubber_free(&exchange->scrubber);
    frames_free(&exchange->frames);
}
