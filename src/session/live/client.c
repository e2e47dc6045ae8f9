/* All that a client asks of a session but to run a request, which is in call.c. */
#include "session/live/client.h"

#include "audit/record/session.h"
#include "base/fd.h"
#include "base/path.h"
#include "session/live/connection.h"
#include "session/live/place.h"
#include "store/mark.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>

/* A server that takes longer to end is killed. Its sandbox is then settled when it is next opened. */
enum { STOPPING_MILLISECONDS = 120 * 1000 };

const char *absolute_folder(Arena *arena, const char *given)
{
    const char *here = *given == '/' ? "/" : path_real(arena, ".");
    return here ? path_resolve(arena, here, given) : given;
}

static bool ask(Arena *arena, const char *state, const char *name, Greeting greeting, Answer *answer, Error *error)
{
    SCOPED_FD server = connect_to_session(arena, state, name, &greeting, answer);
    *error = answer->error;
    return server >= 0;
}

bool session_lives(const RunOptions *options)
{
    SCOPED_ARENA arena = {0};
    SCOPED_PLACE place;
    Error ignored;
    return place_open(&arena, state_folder(&arena, options->state), options->session.name, false, &place, &ignored) &&
           place_holder(&place);
}

const char *session_workspace(Arena *arena, const char *state, const char *name)
{
    Answer answer;
    Error ignored;
    return ask(arena, state, name, (Greeting){PURPOSE_DESCRIBE}, &answer, &ignored) ? answer.folder : NULL;
}

static int enter(const RunOptions *options, Purpose purpose, Error *error)
{
    SCOPED_ARENA arena = {0};
    Answer answer;
    Start start = {*options, options->start ? absolute_folder(&arena, options->start) : NULL};
    int server = connect_or_start(&arena, &start, &(Greeting){purpose, options->session.owner, options->session.terms},
                                  -1, &answer);
    *error = answer.error;
    return server;
}

bool session_open(const RunOptions *options, Error *error)
{
    SCOPED_FD server = enter(options, PURPOSE_OPEN, error);
    return server >= 0;
}

int session_attach(const RunOptions *options, Error *error)
{
    return enter(options, PURPOSE_ATTACH, error);
}

static void clear_away(const SessionPlace *place)
{
    SCOPED_FD lock = place_lock(place);
    if (lock >= 0)
        place_remove(place);
}

static bool has_ended(int process, int signal_number, int milliseconds)
{
    return (pidfd_send_signal(process, signal_number, NULL, 0) == 0 || errno == ESRCH) &&
           (pidfd_send_signal(process, SIGCONT, NULL, 0) == 0 || errno == ESRCH) &&
           TEMP_FAILURE_RETRY(poll(&(struct pollfd){process, POLLIN}, 1, milliseconds)) > 0;
}

static bool end_server(const SessionPlace *place, Error *error)
{
    pid_t holder = place_holder(place);
    if (!holder) {
        clear_away(place);
        return fail_as(error, ERROR_ABSENT, "there is no session '%s'; 'jailexec session list' has those that live",
                       place->name);
    }
    if (holder < 0)
        return fail(error, "the session '%s' runs where this process cannot see it; stop it from there", place->name);
    SCOPED_FD server = pidfd_open(holder, 0);
    /* Only if it still has the lock is that the same process. */
    if ((server < 0 && errno == ESRCH) || place_holder(place) != holder)
        return true;
    return (server >= 0 && (has_ended(server, SIGTERM, STOPPING_MILLISECONDS) || has_ended(server, SIGKILL, -1))) ||
           fail_errno(error, "cannot stop the session '%s'", place->name);
}

/* By a signal, which the server of any release understands. One of this release also says how its end went. */
bool session_stop(const char *state, const char *name, pid_t owner, Error *error)
{
    SCOPED_ARENA arena = {0};
    SCOPED_PLACE place;
    Answer answer;
    if (!place_open(&arena, state_folder(&arena, state), name, false, &place, error))
        return false;
    SCOPED_FD server = connect_to_session(&arena, state, name, &(Greeting){PURPOSE_STOP}, &answer);
    *error = answer.error;
    if (owner && (server < 0 || answer.number != owner))
        return server >= 0;
    if (!end_server(&place, error))
        return false;
    bool is_settled = server < 0 || receive_answer(&arena, server, name, &answer);
    *error = answer.error;
    FOR_EACH (warning, answer.warnings)
        warn_user("%s", *warning);
    return is_settled;
}

bool session_read_job(Arena *arena, JobName job, LogReading reading, JobLog *log, Error *error)
{
    Answer answer;
    bool is_read = ask(arena, job.state, job.session,
                       (Greeting){PURPOSE_READ_JOB, job.owner, .job = job.job, .reading = reading}, &answer, error);
    *log = answer.log;
    return is_read;
}

static bool steer_once(JobName job, const Steering *steering, Error *error)
{
    SCOPED_ARENA arena = {0};
    Answer answer;
    int cause = ESRCH;
    SCOPED_FD worker = connect_to_session(&arena, job.state, job.session,
                                          &(Greeting){PURPOSE_STEER_JOB, job.owner, .job = job.job}, &answer);
    Channel channel = steering_channel(worker);
    *error = answer.error;
    if (worker >= 0 &&
        !(channel_send(&channel, code_steering, steering) && channel_receive(&channel, &arena, code_errno, &cause)))
        cause = errno == ETIMEDOUT ? ETIMEDOUT : ESRCH;
    if (worker >= 0 && cause == ESRCH)
        (void)fail_as(error, ERROR_ABSENT, "the job %.100s has ended", job.job);
    else if (worker >= 0)
        error_set(error, "the job %.100s %s", job.job,
                  cause == EPIPE    ? "has no open stdin"
                  : cause == ENOTTY ? "has no terminal"
                                    : arena_format(&arena, "cannot be reached: %s", strerror(cause)));
    errno = cause;
    return !cause;
}

bool session_steer_job(JobName job, const Steering *steering, Error *error)
{
    Text rest = steering->data;
    do {
        Steering part = *steering;
        part.data = (Text){rest.start, MIN(rest.length, STEERED_BYTES_MAX)};
        rest = part.data.length ? text_after(rest, part.data.length) : rest;
        part.ends_input = part.ends_input && !rest.length;
        if (!steer_once(job, &part, error))
            return false;
    } while (rest.length);
    return true;
}

bool session_publish(const char *state, const char *name, bool is_request, PortPair *ports, Error *error)
{
    SCOPED_ARENA arena = {0};
    Answer answer;
    if (!ask(&arena, state, name, (Greeting){PURPOSE_PUBLISH, .ports = *ports, .is_request = is_request}, &answer,
             error))
        return false;
    ports->host = (unsigned)answer.number;
    return true;
}

/* If it does not answer, the sandbox can still be read. A path that is in doubt is then a conflict. */
void session_refresh(const char *state, const char *sandbox)
{
    SCOPED_ARENA arena = {0};
    SCOPED_SANDBOX found = SANDBOX_CLOSED;
    Answer answer;
    Error ignored;
    const char *name =
        sandbox_locate(&arena, state, sandbox, &found, &ignored) && mark_open(&found) ? mark_session(&found) : NULL;
    if (name)
        (void)ask(&arena, state, name, (Greeting){PURPOSE_REFRESH}, &answer, &ignored);
}

StringList session_names(Arena *arena, const char *state)
{
    const char *folder = state_folder(arena, state);
    StringList names = folder ? place_names(arena, folder) : (StringList){0};
    StringList living = {0};
    FOR_EACH (name, names) {
        SCOPED_PLACE place;
        Error ignored;
        if (place_open(arena, folder, *name, false, &place, &ignored) && !place_holder(&place))
            clear_away(&place);
        else
            LIST_ADD(arena, &living, *name);
    }
    return living;
}

/* Of one that is busy, or of another release, only the lock and the banner can be read. */
bool session_list(Arena *arena, const char *state, Text *records, Error *error)
{
    Builder lines = {.arena = arena};
    StringList names = session_names(arena, state);
    FOR_EACH (name, names) {
        SCOPED_PLACE place;
        Answer answer;
        Error problem;
        if (!place_open(arena, state_folder(arena, state), *name, false, &place, error))
            return false;
        if (ask(arena, state, *name, (Greeting){PURPOSE_DESCRIBE}, &answer, &problem))
            builder_add(&lines, answer.log.record);
        else if (place_holder(&place))
            builder_add(&lines,
                        session_record(arena, &(SessionReport){
                                                  *name, "list", MAX(place_holder(&place), 0),
                                                  .release = answer.log.record.length ? answer.log.record.start : NULL,
                                                  .warning = problem.code == ERROR_ABSENT ? "it is starting or ending"
                                                                                          : problem.message}));
    }
    *records = builder_text(&lines);
    return true;
}

bool session_list_jobs(Arena *arena, const char *state, const char *name, Text *records, Error *error)
{
    Answer answer;
    bool is_listed = ask(arena, state, name, (Greeting){PURPOSE_LIST_JOBS}, &answer, error);
    *records = answer.log.record;
    return is_listed;
}
