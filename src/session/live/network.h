/* The server's side of a session's relay, which is started when it is first needed, and of the published ports. */
#pragma once

#include "base/loop.h"
#include "session/live/session.h"

/* Set the run, and leave the rest zero. */
typedef struct {
    Run *run;
    RoleProcess relay;
    PortPair ports[PUBLISHED_MAX];
    size_t port_count;
    short has_question;
    short has_report;
} Network;

/* A failure of these three ends the session. The first publishes what the policy has fixed. */
bool network_open(Network *network, Error *error);
bool network_admit(Network *network, int workers, int gates, Error *error);
bool network_serve(Network *network, Error *error);
void network_watch(Network *network, Loop *loop);
void network_close(Network *network);

bool network_publish(Network *network, bool is_request, PortPair *ports, Error *error);
