#include "relay/http/inspector.h"

#include "base/relocation.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdio.h>

/* In ALPN's format, where each name follows its length. */
static const unsigned char PROTOCOLS[] = "\x08http/1.1\x08http/1.0";
enum { FIRST_PROTOCOL_BYTES = 9, READ_AHEAD_BYTES = 64 * 1024 };

/* For the connection to the payload, which never leaves this machine. */
static const char CHEAPEST_FIRST[] = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";

static int check_server_name(SSL *tls, int *alert, void *unused)
{
    SCOPED_ARENA arena = {0};
    Greeted *greeted = SSL_get_app_data(tls);
    const char *given = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
    const char *name = given ? plain_host_name(&arena, text_of(given)) : NULL;
    (void)unused;
    greeted->destination->has_server_name = name && equal(name, greeted->destination->host);
    if (!name || greeted->destination->has_server_name)
        return SSL_TLSEXT_ERR_OK;
    (void)snprintf(greeted->other_name, sizeof greeted->other_name, "%s", is_host_name(name) ? name : "another server");
    *alert = SSL_AD_UNRECOGNIZED_NAME;
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *length, const unsigned char *offered,
                           unsigned offered_length, void *unused)
{
    Greeted *greeted = SSL_get_app_data(tls);
    (void)unused;
    greeted->wants_other_protocol =
        SSL_select_next_proto((unsigned char **)chosen, length, PROTOCOLS, sizeof PROTOCOLS - 1, offered,
                              offered_length) != OPENSSL_NPN_NEGOTIATED;
    return greeted->wants_other_protocol ? SSL_TLSEXT_ERR_ALERT_FATAL : SSL_TLSEXT_ERR_OK;
}

/* Nothing is resumed, so each connection is verified for its own host. */
static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) || !SSL_CTX_set_num_tickets(context, 0))
        return NULL;
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD_BYTES);
    return context;
}

static bool open_tls(Inspector *inspector)
{
    inspector->to_payload = new_context(TLS_server_method());
    inspector->to_servers = new_context(TLS_client_method());
    if (!inspector->to_payload || !inspector->to_servers)
        return false;
    SSL_CTX_set_tlsext_servername_callback(inspector->to_payload, check_server_name);
    SSL_CTX_set_alpn_select_cb(inspector->to_payload, choose_protocol, NULL);
    SSL_CTX_set_options(inspector->to_payload, SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_verify(inspector->to_servers, SSL_VERIFY_PEER, NULL);
    /* As in curl, any certificate that the caller trusts ends a chain, even if it is not a root. */
    return SSL_CTX_set_ciphersuites(inspector->to_payload, CHEAPEST_FIRST) &&
           X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(inspector->to_servers), X509_V_FLAG_PARTIAL_CHAIN) &&
           SSL_CTX_set_alpn_protos(inspector->to_servers, PROTOCOLS, FIRST_PROTOCOL_BYTES) == 0;
}

/* The host's openssl.cnf could name modules, which a static binary must not load. */
Inspector *inspector_open(Arena *arena, const InspectionSetup *setup, Error *error)
{
    Inspector *inspector = NEW(arena, Inspector);
    inspector->unread_authorities = setup->authorities;
    if (!http_policy_of(arena, setup, &inspector->policy, error))
        return NULL;
    if (!relocate_openssl()) {
        error_set_errno(error, "cannot prepare OpenSSL");
        return NULL;
    }
    if (OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL) && open_tls(inspector) &&
        authority_create(arena, &inspector->policy, &inspector->authority, &inspector->certificate))
        return inspector;
    error_set(error, "cannot make the jail's certificate authority: %s", ERR_error_string(ERR_peek_last_error(), NULL));
    return NULL;
}

/* A certificate that cannot be read is left out, which only makes the trust narrower. */
static void read_authorities(Inspector *inspector)
{
    Text pem = inspector->unread_authorities;
    BIO *source = pem.length ? BIO_new_mem_buf(pem.start, (int)pem.length) : NULL;
    for (int left = INT_MAX; source && BIO_pending(source) > 0 && BIO_pending(source) < left;) {
        left = BIO_pending(source);
        X509 *certificate = PEM_read_bio_X509_AUX(source, NULL, NULL, (void *)"");
        if (certificate)
            (void)X509_STORE_add_cert(SSL_CTX_get_cert_store(inspector->to_servers), certificate);
        X509_free(certificate);
    }
    BIO_free(source);
    inspector->unread_authorities.length = 0;
}

static SSL *kept_if(bool is_ready, SSL *tls)
{
    if (!is_ready)
        SSL_free(tls);
    return is_ready ? tls : NULL;
}

SSL *inspector_accept(const Inspector *inspector, int socket, Greeted *greeted)
{
    SSL *tls = SSL_new(inspector->to_payload);
    if (tls)
        SSL_set_accept_state(tls);
    return kept_if(tls && SSL_set_fd(tls, socket) && SSL_set_app_data(tls, greeted) &&
                       authority_vouch(&inspector->authority, greeted->destination->host, tls),
                   tls);
}

SSL *inspector_connect(Inspector *inspector, int socket, const char *host)
{
    Address address;
    read_authorities(inspector);
    SSL *tls = SSL_new(inspector->to_servers);
    if (!tls)
        return NULL;
    SSL_set_connect_state(tls);
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return kept_if(SSL_set_fd(tls, socket) && (parse_address(host, &address)
                                                   ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host)
                                                   : SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)),
                   tls);
}
