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

/*
 * A request's path with its escapes decoded. NULL if servers could read it in more than one way, and then `why` says
 * what in it is the cause.
 */
const char *normalise_http_path(Arena *arena, Text path, const char **why);
/* `*` is any part of one segment, and `**` any number of segments. */
bool http_path_matches(Arena *arena, const char *pattern, const char *path);
