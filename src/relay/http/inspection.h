/*
 * A connection whose HTTP the relay reads. It takes the place of the two flows that would only copy bytes.
 *
 *   payload --TLS, with the jail's authority--> exchange --TLS, verified with the caller's authorities--> server
 */
#pragma once

#include "relay/context.h"
#include "relay/flow.h"

typedef struct Inspection Inspection;

/* NULL unless a credential or a rule names that host. `host` and the ends must outlast it. */
Inspection *inspection_open(RelayContext *relay, const char *host, unsigned port, End *inner, End *outer);
/* Whether a rule would be passed by, if a connection that is not read reached that host. */
bool is_ruled(const RelayContext *relay, const char *host, unsigned port);

typedef struct {
    bool has_more; /* it has stopped only to let others have their turn */
    bool is_done;
    const char *failure; /* NULL, or why the end is not a proper one */
    double deadline;     /* when to call again without an event, or 0 */
    uint64_t sent;
    uint64_t received;
} Progress;

/* Call once both ends are connected, and after each event. It moves bytes until a socket would block. */
Progress inspection_serve(Inspection *inspection);
/* Whether it holds bytes that the payload has sent and the server has not got. These three take NULL. */
bool inspection_has_backlog(const Inspection *inspection);
/* Lists a request that has had no answer yet. */
void inspection_settle(Inspection *inspection);
void inspection_close(Inspection *inspection);
