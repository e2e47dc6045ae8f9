/* The sessions that a connection may use: those that it has started, and the one that the operator gave it. */
#pragma once

#include "audit/record/json.h"
#include "audit/record/lines.h"
#include "base/loop.h"
#include "session/front.h"
#include "store/sandbox.h"

/* One that has ended stays known for as long as its sandbox is there. */
enum { LIVE_SESSIONS_MAX = 8, KNOWN_SESSIONS_MAX = 64 };

typedef struct {
    char name[SANDBOX_NAME_MAX + 1]; /* empty in a free place */
    bool is_given;
    bool has_ended;     /* or is being ended */
    LineReader records; /* from session_attach; -1 before that, and after the session's end */
    short events;
    json_t *jobs; /* by job_id, whether it has a terminal */
} KnownSession;

/* Zero-initialise it. */
typedef struct {
    KnownSession places[KNOWN_SESSIONS_MAX];
} Sessions;

/* NULL at a limit. */
KnownSession *sessions_add(Sessions *sessions, const char *name, Error *error);
KnownSession *sessions_find(Sessions *sessions, const char *name);
/* Only jobs that calls of this connection have started are found. */
KnownSession *sessions_find_by_job(Sessions *sessions, const char *job_id);
/* For a session that is gone. */
void sessions_forget(KnownSession *session, Sink *records);

/* Before and after a wait of the loop. The records of jobs that end go to `records`. */
void sessions_watch(Sessions *sessions, Loop *loop);
void sessions_serve(Sessions *sessions, Sink *records);

/* Stops those that this process has started, drops their sandboxes if they are unchanged, and forgets all. */
void sessions_close(Sessions *sessions, Front *front);

/* A job_id is SESSION:JOB, as a job's own id tells it only from the others of its session. */
const char *job_id_of(Arena *arena, const char *session, const char *job);
const char *job_in(const char *job_id);
