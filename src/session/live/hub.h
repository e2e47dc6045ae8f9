/* The server's state, between its clients (clients.c) and its workers (news.c). server.c has the loop. */
#pragma once

#include "session/live/guards.h"
#include "session/live/network.h"
#include "session/live/place.h"
#include "session/live/workers.h"

typedef struct Client Client;

typedef struct {
    Session session;
    SessionPlace place;
    int listener;
    short has_visitor;
    Client *clients; /* the oldest first */
    Workers workers;
    Jobs jobs;
    Network network;
    Guards guards;
    Arena shell_arena;
    ShellState shell;
    int shell_file;                  /* holds it for the workers; -1 until one needs it */
    bool has_lost[LANGUAGE_UNKNOWN]; /* that interpreter's worker, since its last cell */
    double started;
    double used_at;
    unsigned commands;
    Reason end; /* REASON_NONE while it lives */
    Error why;
} Hub;

/* The first cause stands. */
void hub_end(Hub *hub, Reason reason, const char *why);
Workload hub_workload(const Hub *hub);

void clients_watch(Hub *hub, Loop *loop);
void clients_serve(Hub *hub);
/* Whether any keeps the session from being idle. */
bool clients_are_present(const Hub *hub);
/* For the attached ones of that owner. A record that `may_drop` is left out if they are behind. */
void clients_send_record(Hub *hub, pid_t owner, Text record, bool may_drop);
/* Those that await the session's end get the answer, unless it is NULL. */
void clients_close(Hub *hub, const Answer *last);

/* Takes one piece of news from each worker that has any. */
void news_serve(Hub *hub);
/* The worker's job, if it has one, is lost. */
void news_lose_worker(Hub *hub, WorkerProcess *worker);
/* Returns false if the state would be too large, and then leaves it. */
bool change_shell(Hub *hub, const ShellState *changes);
