/* Which requests may pass, and what is put into them. No I/O. */
#pragma once

#include "model/inspection.h"
#include "policy/http.h"
#include "relay/http/message.h"
#include "relay/http/scrub.h"

typedef struct {
    CredentialRule rule;
    Swap swap; /* from the stand-in to the value */
} HeldCredential;

typedef struct {
    LIST_OF(HeldCredential) credentials;
    LIST_OF(HttpRule) rules;
    Swaps swaps; /* for answers: from each value to its stand-in */
} HttpPolicy;

bool http_policy_of(Arena *arena, const InspectionSetup *setup, HttpPolicy *policy, Error *error);
bool has_http_rule(const HttpPolicy *policy, const char *host, unsigned port);
bool has_credential(const HttpPolicy *policy, const char *host, unsigned port);

/* One connection. */
typedef struct {
    const HttpPolicy *policy;
    const char *host;
    unsigned port;
    bool is_tls;
    bool has_server_name; /* TLS has named this very host */
} Destination;

/* What it gives lies in the request's arena. */
typedef struct {
    const char *path;    /* as it was sent, without its query */
    const char *refusal; /* NULL if it may pass */
    const char *flag;    /* that would allow it, or NULL */
    /* The rest is for one that passes. */
    Text head;
    const char *credentials; /* the names of those that were put in, or NULL */
    const char *withheld;    /* why one was not, or NULL */
    Swap basic;              /* from the Basic login that we send to the payload's; empty without one */
    bool asks_for_websocket;
} Ruling;

Ruling rule_on_request(const Destination *destination, Message *request);

/* The first line of a body, as far as it has come. Zero-initialise it. */
typedef struct {
    unsigned words;
    size_t letters;      /* of the word that it is in */
    char first_word[16]; /* in capitals */
    bool has_path;       /* its second word could be one */
    bool is_harmless;
} BodyStart;

/* Whether the body begins as a request does. A server that answers without reading it would obey that too. */
bool begins_like_a_request(BodyStart *start, Text more);
