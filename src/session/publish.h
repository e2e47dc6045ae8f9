/* The listeners of the published ports. The front binds them, so that a port in use stops the run before it starts. */
#pragma once

#include "model/plan.h"
#include "policy/host.h"

typedef struct {
    int listeners[PUBLISHED_MAX];
    unsigned ports[PUBLISHED_MAX]; /* in the jail */
    size_t count;
} Publication;

/* Whether or not this succeeds, end with publication_close. */
bool publication_open(Publication *publication, const Policy *policy, Isolation isolation, Error *error);
void publication_close(Publication *publication);

/* With 0, on any free port. Close `listener` after a failure too. */
bool listen_on_loopback(unsigned port, int *listener);
