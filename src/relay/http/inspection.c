#include "relay/http/inspection.h"

#include "base/units.h"
#include "relay/http/exchange.h"
#include "relay/http/inspector.h"
#include "relay/http/peer.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <sys/socket.h>

/* A side is not read while this much waits for the other, which bounds the memory of a connection. */
enum { WAITING_BYTES_MAX = 128 * 1024, READ_BYTES = 16 * 1024, TURN_BYTES = 2 * 1024 * 1024 };
enum { TLS_HANDSHAKE_RECORD = 22, GREETING_SECONDS = 15 };

typedef enum { AWAITS_FIRST_BYTE, GREETS_PAYLOAD, GREETS_SERVER, EXCHANGES } Stage;

struct Inspection {
    Stage stage;
    double deadline; /* of GREETS_SERVER */
    Peer client;
    Peer server;
    Greeted greeted;
    Exchange exchange;
    Arena arena;
};

bool is_ruled(const RelayContext *relay, const char *host, unsigned port)
{
    return relay->inspector && has_http_rule(&relay->inspector->policy, host, port);
}

Inspection *inspection_open(RelayContext *relay, const char *host, unsigned port, End *inner, End *outer)
{
    if (!relay->inspector || !(is_ruled(relay, host, port) || has_credential(&relay->inspector->policy, host, port)))
        return NULL;
    Inspection *inspection = memory_or_exit(calloc(1, sizeof *inspection));
    inspection->client.end = inner;
    inspection->server.end = outer;
    inspection->greeted.destination = &inspection->exchange.destination;
    exchange_open(&inspection->exchange, relay, (Destination){&relay->inspector->policy, host, port});
    return inspection;
}

static const char *tls_problem(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return reason ? reason : "the connection ended";
}

static void read_first_byte(Inspection *inspection, Progress *progress)
{
    char first = 0;
    ssize_t count = recv(inspection->client.end->fd, &first, 1, MSG_PEEK | MSG_DONTWAIT);
    progress->is_done = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    if (count <= 0)
        return;
    inspection->exchange.destination.is_tls = first == TLS_HANDSHAKE_RECORD;
    inspection->stage = first == TLS_HANDSHAKE_RECORD ? GREETS_PAYLOAD : EXCHANGES;
}

/* The payload has had an alert, which a reset could overtake. So the connection ends in good order. */
static void explain_failed_greeting(Inspection *inspection, Progress *progress)
{
    Arena *arena = &inspection->arena;
    const Greeted *greeted = &inspection->greeted;
    const Destination *destination = greeted->destination;
    const char *host = destination->host;
    int cause = ERR_GET_REASON(ERR_peek_last_error());
    const char *message =
        *greeted->other_name
            ? arena_format(arena, "TLS asks for the server %s on a connection to %s", greeted->other_name, host)
        : greeted->wants_other_protocol
            ? arena_format(arena,
                           "a client insists on HTTP/2 or another protocol, and with a credential or a rule, %s "
                           "can be reached only by HTTP/1.1",
                           host)
        : cause == SSL_R_TLSV1_ALERT_UNKNOWN_CA || cause == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
                cause == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN
            ? arena_format(
                  arena, "a client does not trust the jail's certificate for %s; have it trust the file $SSL_CERT_FILE",
                  host)
            : NULL;
    if (message)
        relay_refuse(inspection->exchange.relay, format_host_port(arena, host, destination->port), message, NULL);
    progress->is_done = true;
}

static void greet_payload(Inspection *inspection, Progress *progress)
{
    Peer *client = &inspection->client;
    if (!client->tls)
        client->tls = inspector_accept(inspection->exchange.relay->inspector, client->end->fd, &inspection->greeted);
    Handshake handshake = client->tls ? peer_shake_hands(client) : HANDSHAKE_FAILED;
    if (handshake == HANDSHAKE_FAILED)
        explain_failed_greeting(inspection, progress);
    if (handshake == HANDSHAKE_DONE)
        inspection->stage = GREETS_SERVER;
    inspection->deadline = monotonic_now() + GREETING_SECONDS;
}

/* No request is read before this has ended, so a server that is not the right one never gets a byte of it. */
static void greet_server(Inspection *inspection, Progress *progress)
{
    Exchange *exchange = &inspection->exchange;
    Peer *server = &inspection->server;
    if (!server->tls)
        server->tls = inspector_connect(exchange->relay->inspector, server->end->fd, exchange->destination.host);
    Handshake handshake = server->tls ? peer_shake_hands(server) : HANDSHAKE_FAILED;
    if (handshake == HANDSHAKE_WAITS && monotonic_now() < inspection->deadline) {
        progress->deadline = inspection->deadline;
        progress->is_done = peer_has_left(&inspection->client);
        return;
    }
    inspection->stage = EXCHANGES;
    if (handshake == HANDSHAKE_DONE)
        return;
    long verdict = server->tls ? SSL_get_verify_result(server->tls) : X509_V_OK;
    server->is_shut = server->end->is_broken = true;
    exchange->obstacle =
        handshake == HANDSHAKE_WAITS
            ? arena_format(&inspection->arena, "the server did not answer the TLS greeting within %d seconds",
                           GREETING_SECONDS)
        : verdict == X509_V_OK
            ? arena_format(&inspection->arena, "TLS with the server failed (%s)", tls_problem())
            : arena_format(&inspection->arena,
                           "the server's certificate cannot be verified (%s); the operator's SSL_CERT_FILE names the "
                           "authorities to trust",
                           X509_verify_cert_error_string(verdict));
}

/* These two return the number of bytes, or 1 for the end. */
static size_t take_from_client(Peer *client, Exchange *exchange)
{
    char bytes[READ_BYTES];
    if (client->has_ended)
        return 0;
    size_t count = peer_read(client, bytes, sizeof bytes);
    if (count || client->has_ended)
        exchange_take_client(exchange, (Text){bytes, count});
    return count + client->has_ended;
}

static size_t take_from_server(Peer *server, Exchange *exchange)
{
    char bytes[READ_BYTES];
    size_t count = peer_read(server, bytes, sizeof bytes);
    if (server->has_ended && server->end->was_reset)
        exchange_lose_server(exchange);
    else if (count || server->has_ended)
        exchange_take_server(exchange, (Text){bytes, count});
    return count + server->has_ended;
}

/* Returns how many bytes have left the queue. Those that are dropped count, as they too make room to read more. */
static size_t give_to(Peer *peer, Queue *queue, bool is_wanted, uint64_t *delivered)
{
    size_t before = queue->length;
    queue_drop(queue, is_wanted ? 0 : before);
    *delivered += peer_write(peer, queue);
    return before - queue->length;
}

/* Once it is over, what the payload still sends is read and dropped. Unread bytes would make our close a reset. */
static size_t move_bytes(Inspection *inspection, Progress *progress)
{
    Exchange *exchange = &inspection->exchange;
    size_t moved = 0;
    if (exchange_wants_client(exchange) && exchange->to_server.length < WAITING_BYTES_MAX)
        moved += take_from_client(&inspection->client, exchange);
    moved += give_to(&inspection->server, &exchange->to_server, !exchange->is_over, &progress->sent);
    for (size_t count = 1;
         count && !exchange->obstacle && !exchange->is_over && exchange->to_client.length < WAITING_BYTES_MAX;
         moved += count)
        count = take_from_server(&inspection->server, exchange);
    return moved + give_to(&inspection->client, &exchange->to_client, true, &progress->received);
}

static void exchange_bytes(Inspection *inspection, Progress *progress)
{
    const Exchange *exchange = &inspection->exchange;
    Peer *client = &inspection->client;
    size_t total = 0;
    for (size_t moved = 1; moved && total < TURN_BYTES; total += moved)
        moved = move_bytes(inspection, progress);
    progress->has_more = total >= TURN_BYTES;
    if (client->has_ended && !client->end->was_reset && !exchange->to_server.length && !exchange->is_over)
        peer_shut(&inspection->server, client->is_cut_short);
    bool has_said_all = exchange->is_over && !exchange->to_client.length;
    if (has_said_all && !exchange->failure)
        peer_shut(client, inspection->server.is_cut_short);
    progress->is_done = (client->end->is_broken && !inspection_has_backlog(inspection)) ||
                        (has_said_all && (exchange->failure || client->has_ended)) ||
                        (client->has_ended && inspection->server.is_shut && !exchange_is_busy(exchange));
    progress->failure = exchange->failure;
}

Progress inspection_serve(Inspection *inspection)
{
    Progress progress = {0};
    if (inspection->stage == AWAITS_FIRST_BYTE)
        read_first_byte(inspection, &progress);
    if (inspection->stage == GREETS_PAYLOAD)
        greet_payload(inspection, &progress);
    if (inspection->stage == GREETS_SERVER)
        greet_server(inspection, &progress);
    if (inspection->stage == EXCHANGES)
        exchange_bytes(inspection, &progress);
    return progress;
}

bool inspection_has_backlog(const Inspection *inspection)
{
    if (!inspection)
        return false;
    const Peer *client = &inspection->client;
    /* OpenSSL reads ahead, so bytes may be neither in the socket nor in the exchange. */
    return inspection->stage == GREETS_SERVER || exchange_has_backlog(&inspection->exchange) ||
           (client->tls && !client->has_ended && !inspection->exchange.is_over && SSL_has_pending(client->tls));
}

void inspection_settle(Inspection *inspection)
{
    if (inspection)
        exchange_settle(&inspection->exchange);
}

void inspection_close(Inspection *inspection)
{
    if (!inspection)
        return;
    SSL_free(inspection->client.tls);
    SSL_free(inspection->server.tls);
    exchange_close(&inspection->exchange);
    arena_free(&inspection->arena);
    free(inspection);
}
