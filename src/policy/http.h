/* The entries of a policy that make the relay read HTTP: a credential with its hosts, and a rule for requests. */
#pragma once

#include "policy/host.h"

typedef struct {
    const char *name;   /* of the variable */
    StringList entries; /* its hosts, as the allowlist would have them */
    LIST_OF(HostRule) hosts;
} CredentialRule;

typedef struct {
    StringList methods; /* in capitals; "*" is any */
    const char *entry;  /* its host, as the allowlist would have it */
    HostRule host;
    const char *path;
} HttpRule;

/* "NAME=HOST[,HOST...]". No error repeats what follows the name, as that may be a value given by mistake. */
bool parse_credential_rule(Arena *arena, const char *text, CredentialRule *rule, Error *error);
/* "METHOD[,METHOD...] HOST[:PORT]/PATH". */
bool parse_http_rule(Arena *arena, const char *text, HttpRule *rule, Error *error);

/* `host` is a name in lower case, or an address. */
bool rule_has_host(const HostRule *rule, const char *host, unsigned port);
/* Whether it is localhost, or one of that name's two addresses. */
bool names_localhost(const char *host);
/* A rule for requests holds for all that names_localhost takes for one, as they lead to the same server. */
bool http_rule_has_host(const HttpRule *rule, const char *host, unsigned port);
/* One that a rule can name, in capitals. */
bool is_http_method(const char *word);

/*
 * A request's path with its escapes decoded. NULL if servers could read it in more than one way, and then `why` says
 * what in it is the cause.
 */
const char *normalise_http_path(Arena *arena, Text path, const char **why);
/* `*` is any part of one segment, and `**` any number of segments. */
bool http_path_matches(const char *pattern, const char *path);
