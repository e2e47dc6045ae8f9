/* The front's side of the relay. Unless a port is published, it costs nothing until the payload uses the network. */
#pragma once

#include "jail/jail.h"
#include "session/publish.h"
#include "session/reports.h"

typedef struct {
    const Jail *jail;
    Reports *reports;
    RoleProcess *waiting; /* see inspection.h */
    RoleProcess process;
    int gate;        /* its end of the gate's channel, until it is started; -1 in a jail with no way out */
    double deadline; /* for its last report, once it has been told to finish; else infinite */
    short has_request;
    short has_question;
    short has_report;
} Relaying;

/* Returns the gate's end of the channel between the two, or -1. */
int relaying_open(Relaying *relay, const Jail *jail, RoleProcess *waiting, Reports *reports);
/* Starts it at once, if there is anything to publish. */
void relaying_publish(Relaying *relay, const Publication *publication);
void relaying_watch(Relaying *relay, Loop *loop);
void relaying_serve(Relaying *relay);
/* It may take that long to deliver what the payload has sent. */
void relaying_finish(Relaying *relay, double seconds);
bool relaying_is_over(const Relaying *relay);
/* If it still runs, it is told to finish at once. */
void relaying_close(Relaying *relay);

/* A session's relay needs these two as well. The setup has no channels yet. */
RelaySetup relay_setup(Arena *arena, const Policy *policy, const Jail *jail);
void take_traffic(Outcome *outcome, const Traffic *traffic);
