/* The connections of one run, for its result. Plain data. */
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef struct {
    const char *host;
    unsigned port;
    const char *address; /* that was dialled last; NULL if none was, or through a proxy */
    const char *error;   /* or NULL */
    bool is_proxied;
    uint64_t count;
    uint64_t sent;
    uint64_t received;
} Connection;

/* Past the first number, a connection joins an earlier one to its host and port, so that no flood can hide a host. */
enum { CONNECTIONS_LISTED = 1000, DESTINATIONS_LISTED = 2000 };

/* One request to a host whose HTTP the relay reads. */
typedef struct {
    const char *method;
    const char *host;
    const char *path;       /* without its query */
    unsigned status;        /* 0 if no answer came */
    const char *credential; /* the names of those that were put in, or NULL */
} HttpRequest;

enum { REQUESTS_LISTED = 1000, LISTED_PATH_BYTES_MAX = 512 };

typedef struct {
    LIST_OF(Connection *) connections;
    uint64_t omitted;
    LIST_OF(HttpRequest) requests;
    uint64_t requests_omitted;
} Traffic;

/* The entry for one more connection, or NULL if the list is full. */
Connection *traffic_add(Arena *arena, Traffic *traffic, const char *host, unsigned port);
/* It copies what it keeps. */
void traffic_add_request(Arena *arena, Traffic *traffic, HttpRequest request);
