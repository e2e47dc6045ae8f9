#include "relay/http/authority.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sodium.h>

enum { DAY_SECONDS = 24 * 60 * 60, VALID_DAYS = 390 };

static void certificate_free(X509 **certificate)
{
    X509_free(*certificate);
}

#define SCOPED_CERTIFICATE __attribute__((cleanup(certificate_free))) X509

typedef struct {
    int kind;
    const char *value;
} Extension;

/* No two authorities have one name, or a client that has met an earlier one would take the wrong key. */
static bool describe(X509 *certificate, EVP_PKEY *key, const char *title)
{
    SCOPED_ARENA arena = {0};
    uint64_t serial = 0;
    randombytes_buf(&serial, sizeof serial);
    const char *name = arena_format(&arena, "jailexec %s %016llx", title, (unsigned long long)serial);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_SECONDS) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), (long)VALID_DAYS * DAY_SECONDS) &&
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                      (const unsigned char *)name, -1, -1, 0) &&
           X509_set_pubkey(certificate, key);
}

/* The list ends with a kind of 0. */
static bool sign(const Authority *authority, X509 *certificate, const Extension *extensions)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, authority->certificate, certificate, NULL, NULL, 0);
    bool is_whole = X509_set_issuer_name(certificate, X509_get_subject_name(authority->certificate));
    for (const Extension *each = extensions; is_whole && each->kind; each++) {
        X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, each->kind, each->value);
        is_whole = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return is_whole && X509_sign(certificate, authority->key, EVP_sha256()) > 0;
}

typedef struct {
    Builder text;
    bool has_name;
    bool has_address;
} Constraints;

/* A name in a constraint stands for those below it too. */
static void permit(Constraints *constraints, const HostRule *host)
{
    Address address = host->range.first;
    if (host->name)
        builder_format(&constraints->text, ",permitted;DNS:%s", host->name + (*host->name == '.'));
    else
        builder_format(&constraints->text, ",permitted;IP:%s/%s", format_address(constraints->text.arena, address),
                       address_is_v4(address) ? "255.255.255.255" : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
    *(host->name ? &constraints->has_name : &constraints->has_address) = true;
}

/* A kind of name that the constraints do not mention would be free (RFC 5280, 4.2.1.10). */
static const char *constraints_of(Arena *arena, const HttpPolicy *policy)
{
    Constraints constraints = {{.arena = arena}};
    FOR_EACH (credential, policy->credentials)
        FOR_EACH (host, credential->rule.hosts)
            permit(&constraints, host);
    FOR_EACH (rule, policy->rules)
        permit(&constraints, &rule->host);
    return arena_format(arena, "critical%s%s%s", builder_string(&constraints.text),
                        constraints.has_name ? "" : ",permitted;DNS:invalid",
                        constraints.has_address ? "" : ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
}

static const char *pem_of(Arena *arena, X509 *certificate)
{
    char *bytes = NULL;
    BIO *memory = BIO_new(BIO_s_mem());
    long length = memory && PEM_write_bio_X509(memory, certificate) ? BIO_get_mem_data(memory, &bytes) : 0;
    const char *pem = length > 0 ? arena_copy(arena, bytes, (size_t)length) : NULL;
    BIO_free(memory);
    return pem;
}

bool authority_create(Arena *arena, const HttpPolicy *policy, Authority *authority, const char **pem)
{
    const Extension extensions[] = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                    {NID_key_usage, "critical,keyCertSign"},
                                    {NID_subject_key_identifier, "hash"},
                                    {NID_name_constraints, constraints_of(arena, policy)},
                                    {0}};
    *authority = (Authority){EVP_EC_gen("P-256"), X509_new(), EVP_EC_gen("P-256")};
    return authority->key && authority->certificate && authority->servers_key &&
           describe(authority->certificate, authority->key, "authority") &&
           sign(authority, authority->certificate, extensions) && (*pem = pem_of(arena, authority->certificate));
}

bool authority_vouch(const Authority *authority, const char *host, SSL *tls)
{
    SCOPED_ARENA arena = {0};
    SCOPED_CERTIFICATE *certificate = X509_new();
    Address address;
    const Extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid"},
        {NID_subject_alt_name, arena_format(&arena, "%s:%s", parse_address(host, &address) ? "IP" : "DNS", host)},
        {0}};
    return certificate && describe(certificate, authority->servers_key, "relay") &&
           sign(authority, certificate, extensions) && SSL_use_certificate(tls, certificate) &&
           SSL_use_PrivateKey(tls, authority->servers_key);
}
