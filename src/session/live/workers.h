/* The server's side of its workers' processes. */
#pragma once

#include "session/live/jobs.h"
#include "session/live/messages.h"
#include "session/live/session.h"

typedef struct WorkerProcess {
    struct WorkerProcess *next;
    pid_t process;
    Channel orders;
    Channel news;
    short has_news;
    Language interpreter; /* that it keeps; bash stands for none */
    bool is_busy;
    double idle_since;
    pid_t owner; /* of the call that it has, or last had */
    Job *job;    /* may be NULL */
} WorkerProcess;

/* Set the first three. */
typedef struct {
    Session *session;
    void *context;
    /* In a new worker: closes what is the server's alone. */
    void (*forget)(void *context);
    WorkerProcess *first;
} Workers;

/*
 * An idle one, or a new one. NULL with the code ERROR_BUSY means that the call must wait for the interpreter's, as that
 * runs one cell at a time.
 */
WorkerProcess *workers_find(Workers *workers, Language interpreter, Error *error);
/* Kills it if it is still there. Its command ends with it. */
void workers_remove(Workers *workers, WorkerProcess *worker);
/* Lets those end that have been idle for a while, but for one. Returns when to call it again. */
double workers_trim(Workers *workers);
