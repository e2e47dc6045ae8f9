/*
 * A session as its users reach it. run_request takes this way whenever the options name a session. A failure has the
 * code ERROR_ABSENT if the session, or the job, is not there.
 */
#pragma once

#include "model/request.h"
#include "policy/host.h"
#include "session/run.h"
#include "session/steering.h"

/* As run_request. The session's worker writes to the front's descriptors itself, and takes its steering. */
int session_run(Front *front, const Request *request);

/* The same; but if the verdict is to ask, nothing runs or is recorded, and the preview has that verdict. */
Preview session_run_unless_asking(Front *front, Arena *arena, const Request *request);

/* As run_preview. */
bool session_preview(const RunOptions *options, Arena *arena, const Request *request, Preview *preview, Error *error);
/* A folder that the caller has named, as a request to a session must have it. */
const char *absolute_folder(Arena *arena, const char *given);
bool session_lives(const RunOptions *options);
/* NULL if it has none, or does not say. */
const char *session_workspace(Arena *arena, const char *state, const char *name);

/* Starts the session that the options name, unless it lives and fits them. */
bool session_open(const RunOptions *options, Error *error);
/*
 * The same, and returns a socket or -1. Whole lines come on it: the records of the jobs that were started with the
 * same `owner` in the options. It keeps the session from being idle, and ends when the session does.
 */
int session_attach(const RunOptions *options, Error *error);
/* Returns when all of it is gone, and its sandbox is settled. With an `owner`, only if it ends with that process. */
bool session_stop(const char *state, const char *name, pid_t owner, Error *error);

/* A job, by its id; or, with an `owner`, also by the id of the request that started it. */
typedef struct {
    const char *state;
    const char *session;
    const char *job;
    pid_t owner;
} JobName;

typedef struct {
    Text output;      /* stdout and stderr, as they came */
    uint64_t omitted; /* the bytes before that which the log no longer holds */
    bool is_running;
    Text record; /* of type "job"; the whole of it once the job has ended */
} JobLog;

typedef struct {
    bool takes_new;      /* only what no such reading has taken yet */
    double wait;         /* for the job's end, at most so many seconds */
    uint64_t gives_back; /* bytes that were taken and reached nobody, and so are new again */
} LogReading;

bool session_read_job(Arena *arena, JobName job, LogReading reading, JobLog *log, Error *error);
/* Input may have any length. A failure sets errno too. STEER_CANCEL kills the job, and returns before it has ended. */
bool session_steer_job(JobName job, const Steering *steering, Error *error);

/* With 0 for the host's port, any free one is taken, and filled in. A request may ask only as the policy allows. */
bool session_publish(const char *state, const char *name, bool is_request, PortPair *ports, Error *error);

/* If a session has that sandbox, it takes in the host's changes, so that none of them passes for one of its own. */
void session_refresh(const char *state, const char *sandbox);

/* Of those that live. What a killed one has left in the state folder is removed on the way. */
StringList session_names(Arena *arena, const char *state);

/* Each gives lines of records: one of type "session" for each that lives, or one of type "job" for each job. */
bool session_list(Arena *arena, const char *state, Text *records, Error *error);
bool session_list_jobs(Arena *arena, const char *state, const char *name, Text *records, Error *error);
