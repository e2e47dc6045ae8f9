/* The certificate authorities that the caller trusts. Only certificates are copied, never a key beside them. */
#pragma once

#include "settings/reader.h"

/* Each names a file of certificates, or a folder. SSL_CERT_DIR, which is a list, is not among them. */
#define CERTIFICATE_VARIABLES                                                                                    \
    "SSL_CERT_FILE NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO "      \
    "GIT_SSL_CAPATH AWS_CA_BUNDLE DENO_CERT HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH COMPOSER_CAFILE " \
    "HEX_CACERTS_PATH PERL_LWP_SSL_CA_FILE CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE"

/* As PEM, and without anything else that the file holds. */
Text certificates_in(Reader *reader, Found file);
/*
 * `value` names a file of certificates or a folder of them. Returns where the jail has those, or NULL if there are
 * none. A word such as "false" comes back as it is. `is_planted` is as for find_shown_file.
 */
const char *carry_certificates(Reader *reader, const char *value, bool is_planted);
void carry_certificate_variables(Reader *reader);
