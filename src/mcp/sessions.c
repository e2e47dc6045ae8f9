#include "mcp/sessions.h"

#include "audit/record/request.h"
#include "base/fd.h"
#include "session/live/client.h"
#include "task/task.h"

#include <assert.h>
#include <unistd.h>

#define FOR_EACH_SESSION(session, sessions)                                                                        \
    for (KnownSession *session = (sessions)->places; session < (sessions)->places + KNOWN_SESSIONS_MAX; session++) \
        if (*session->name)

KnownSession *sessions_add(Sessions *sessions, const char *name, Error *error)
{
    assert(*name && strlen(name) <= SANDBOX_NAME_MAX);
    unsigned live = 0;
    FOR_EACH_SESSION(session, sessions)
    live += !session->has_ended && !session->is_given;
    if (live >= LIVE_SESSIONS_MAX) {
        error_set(error, "%d sessions are running, which is the most; use one of them, or call stop_session",
                  LIVE_SESSIONS_MAX);
        return NULL;
    }
    for (KnownSession *place = sessions->places; place < sessions->places + KNOWN_SESSIONS_MAX; place++) {
        if (*place->name)
            continue;
        *place = (KnownSession){.records = {-1, REQUEST_LIMITS}, .jobs = memory_or_exit(json_object())};
        memcpy(place->name, name, strlen(name) + 1);
        return place;
    }
    error_set(error,
              "%d sessions have kept their files, which is the most; call cleanup_sandbox for one that has ended",
              KNOWN_SESSIONS_MAX);
    return NULL;
}

KnownSession *sessions_find(Sessions *sessions, const char *name)
{
    FOR_EACH_SESSION(session, sessions)
    if (equal(session->name, name))
        return session;
    return NULL;
}

KnownSession *sessions_find_by_job(Sessions *sessions, const char *job_id)
{
    FOR_EACH_SESSION(session, sessions)
    if (json_object_get(session->jobs, job_id))
        return session;
    return NULL;
}

static void take_records(KnownSession *session, Sink *records)
{
    Text line;
    lines_read(&session->records);
    for (LineState state; (state = lines_next(&session->records, &line)) != LINE_NONE;) {
        if (state == LINE_TOO_LARGE) {
            warn_user("a record of the session %s is too large to pass on", session->name);
            continue;
        }
        sink_add(records, text_trim(line));
        sink_add(records, text_of("\n"));
    }
    if (session->records.has_ended) {
        fd_close(&session->records.fd);
        session->has_ended = true;
    }
}

void sessions_forget(KnownSession *session, Sink *records)
{
    while (session->records.fd >= 0 && poll(&(struct pollfd){session->records.fd, POLLIN}, 1, 0) > 0)
        take_records(session, records);
    fd_close(&session->records.fd);
    lines_close(&session->records);
    json_decref(session->jobs);
    *session = (KnownSession){0};
}

void sessions_watch(Sessions *sessions, Loop *loop)
{
    FOR_EACH_SESSION(session, sessions)
    loop_watch(loop, session->records.fd, POLLIN, &session->events);
}

void sessions_serve(Sessions *sessions, Sink *records)
{
    FOR_EACH_SESSION(session, sessions)
    if (session->events && session->records.fd >= 0)
        take_records(session, records);
}

void sessions_close(Sessions *sessions, Front *front)
{
    FOR_EACH_SESSION(session, sessions)
    {
        Error error;
        if (!session_stop(front->own->state, session->name, getpid(), &error) && error.code != ERROR_ABSENT)
            warn_user("%s", error.message);
        else if (!session->is_given)
            drop_if_unchanged(front->own->state, session->name);
        sessions_forget(session, &front->records);
    }
}

const char *job_id_of(Arena *arena, const char *session, const char *job)
{
    return arena_format(arena, "%s:%s", session, job);
}

const char *job_in(const char *job_id)
{
    const char *colon = strchr(job_id, ':');
    return colon ? colon + 1 : job_id;
}
