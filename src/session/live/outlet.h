/* A command's way to the session's relay. It is made when the gate first needs it, so most commands have none. */
#pragma once

#include "session/live/link.h"
#include "session/reports.h"

typedef struct {
    int gate;      /* the relay's end of the gate's channel, until the relay has it */
    Channel relay; /* from then on */
    short has_request;
    short has_report;
} Outlet;

#define NO_OUTLET ((Outlet){.gate = -1, .relay.socket = -1})

void outlet_watch(Outlet *outlet, Loop *loop);
void outlet_serve(Outlet *outlet, const Link *link, Reports *reports);
/* Puts the traffic since the last call into the outcome. */
void outlet_settle(Outlet *outlet, Reports *reports);
void outlet_close(Outlet *outlet);
