/* What the relay needs in order to read the HTTP of some hosts. Plain data. */
#pragma once

#include "base/codec.h"

/* A shorter value would be found in answers by chance. */
enum { CREDENTIAL_BYTES_MIN = 8, CREDENTIAL_BYTES_MAX = 16384 };

typedef struct {
    const char *rule;     /* "NAME=HOST[,HOST...]" */
    const char *value;    /* with no control character, so that it fits a header */
    const char *stand_in; /* of letters and digits, and as long as the value, so that no length changes */
} Credential;

typedef LIST_OF(Credential) Credentials;

typedef struct {
    Credentials credentials;
    StringList http_rules;
    Text authorities; /* that the caller trusts, as PEM */
} InspectionSetup;
