/* What one command has done through the relay. A session's relay has an account for each. */
#pragma once

#include "model/traffic.h"

typedef struct {
    void *context;
    void (*on_refusal)(void *context, const char *target, const char *message);
    void (*on_excess)(void *context, const char *message);
} RelayHooks;

/* Set the hooks, and leave the rest zero. */
typedef struct {
    RelayHooks hooks;
    Arena arena; /* of the traffic */
    Traffic traffic;
    uint64_t sent;
    uint64_t attempts; /* to connect, that were allowed */
    unsigned open_links;
} RelayAccount;
