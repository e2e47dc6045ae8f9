#include "session/live/connection.h"

#include "base/fd.h"
#include "base/loop.h"
#include "base/process.h"
#include "jail/cgroup.h"
#include "session/live/place.h"
#include "session/live/server.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A server that is starting or ending may have a large sandbox to see to. */
#define BUSY_SECONDS 300
#define DESCRIBING_SECONDS 3
#define CLIENT_PATIENCE 5

enum { RETRY_MILLISECONDS = 5 };

Channel clients_channel(int client)
{
    return (Channel){client, 4 * REQUEST_BYTES_MAX, CLIENT_PATIENCE};
}

void send_answer(int client, const Answer *answer)
{
    Channel channel = clients_channel(client);
    (void)channel_send(&channel, code_answer, answer);
}

static bool lose(const char *name, Answer *answer)
{
    *answer = (Answer){ANSWER_FAILED, REASON_HOST};
    return fail_as(&answer->error, ERROR_ROLE_LOST, "the session '%s' has ended unexpectedly", name);
}

bool receive_answer(Arena *arena, int server, const char *name, Answer *answer)
{
    *answer = (Answer){0};
    return channel_receive(&TRUSTING_CHANNEL(server), arena, code_answer, answer) ? answer->kind != ANSWER_FAILED
                                                                                  : lose(name, answer);
}

static bool await(int socket, int cancellation, double seconds, const char *name, Error *error)
{
    SCOPED_LOOP loop = NEW_LOOP;
    short is_readable = 0;
    short is_cancelled = 0;
    loop_watch(&loop, socket, POLLIN, &is_readable);
    loop_watch(&loop, cancellation, POLLIN, &is_cancelled);
    loop_wake_at(&loop, monotonic_now() + seconds);
    return (loop_wait(&loop) && is_readable && !is_cancelled) ||
           fail_as(error, ERROR_BUSY, "the session '%s' does not answer; 'jailexec session stop %s' ends it", name,
                   name);
}

/* A server that is gone, or goes before it answers, has done nothing for us. That is ERROR_ABSENT. */
static int greet(Arena *arena, const SessionPlace *place, const Greeting *greeting, int cancellation, Answer *answer)
{
    Error *error = &answer->error;
    const char *name = place->name;
    Banner own = own_banner();
    Banner theirs;
    bool is_brief = greeting->purpose == PURPOSE_DESCRIBE || greeting->purpose == PURPOSE_REFRESH ||
                    greeting->purpose == PURPOSE_STOP;
    *answer = (Answer){ANSWER_FAILED, REASON_HOST};
    SCOPED_FD server = place_connect(place);
    if (server < 0 && errno != ENOENT && errno != ECONNREFUSED) {
        error_set_errno(error, "cannot reach the session '%s'", name);
        return -1;
    }
    /* If this fails, what the server has sent says why. */
    (void)channel_send(&TRUSTING_CHANNEL(server), code_greeting, greeting);
    if (server >= 0 && !await(server, cancellation, is_brief ? DESCRIBING_SECONDS : BUSY_SECONDS, name, error))
        return -1;
    bool has_banner = read_exactly(server, &theirs, sizeof theirs);
    if (has_banner && memcmp(&theirs, &own, sizeof own) != 0) {
        answer->log.record = text_of(arena_copy(arena, theirs.text, sizeof theirs.text));
        error_set(error,
                  "the session '%s' is of another release, %s, and this is %s; use that program, or end the session "
                  "with 'jailexec session stop %s'",
                  name, answer->log.record.start, own.text, name);
        return -1;
    }
    if (has_banner && !await(server, cancellation, INFINITY, name, error))
        return -1;
    if (has_banner && receive_answer(arena, server, name, answer))
        return fd_take(&server);
    if (!has_banner || error->code == ERROR_ROLE_LOST) {
        answer->number = REASON_INPUT;
        (void)fail_as(error, ERROR_ABSENT, "there is no session '%s'; 'jailexec session list' has those that live",
                      name);
    }
    return -1;
}

int connect_to_session(Arena *arena, const char *state, const char *name, const Greeting *greeting, Answer *answer)
{
    SCOPED_PLACE place;
    *answer = (Answer){ANSWER_FAILED, REASON_INPUT};
    return place_open(arena, state_folder(arena, state), name, false, &place, &answer->error)
               ? greet(arena, &place, greeting, -1, answer)
               : -1;
}

/* It is our binary started again, so that it holds nothing of this process but its folder and its environment. */
static _Noreturn void become_server(int socket)
{
    if (setsid() < 0)
        _exit(EXIT_JAILEXEC_FAILED);
    pid_t server = fork();
    if (server)
        _exit(server < 0 ? EXIT_JAILEXEC_FAILED : 0);
    int nothing = open("/dev/null", O_RDWR);
    if (nothing >= 0 && dup2(socket, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 &&
        dup2(nothing, STDERR_FILENO) >= 0 && close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
        execv("/proc/self/exe", (char *[]){(char *)SESSION_SERVER.name, NULL});
    _exit(EXIT_JAILEXEC_FAILED);
}

/* ANSWER_GO_ON means that another server has the name. */
static bool start_server(Arena *arena, const Start *start, int cancellation, Answer *answer)
{
    const char *name = start->options.session.name;
    SCOPED_FD ours = -1;
    SCOPED_FD theirs = -1;
    SCOPED_FD cgroups = -1;
    *answer = (Answer){ANSWER_FAILED, REASON_HOST};
    /* This may move us out of the way, which we can only do while we are alone. */
    if (!cgroup_find_home(start->options.cgroup, &cgroups, &answer->error))
        return false;
    pid_t child = channel_pair(&ours, &theirs) ? fork() : -1;
    if (child == 0)
        become_server(theirs);
    fd_close(&theirs);
    if (child < 0 || await_child(child) != 0 || !channel_send(&TRUSTING_CHANNEL(ours), code_start, start))
        return fail_errno(&answer->error, "cannot start the session '%s'", name);
    return await(ours, cancellation, INFINITY, name, &answer->error) && receive_answer(arena, ours, name, answer);
}

int connect_or_start(Arena *arena, const Start *start, const Greeting *greeting, int cancellation, Answer *answer)
{
    SCOPED_PLACE place;
    const SessionOptions *session = &start->options.session;
    double deadline = monotonic_now() + BUSY_SECONDS;
    *answer = (Answer){ANSWER_FAILED, REASON_INPUT};
    if (!place_open(arena, state_folder(arena, start->options.state), session->name, !session->must_exist, &place,
                    &answer->error))
        return -1;
    for (bool has_started = false;;) {
        int server = greet(arena, &place, greeting, cancellation, answer);
        if (server >= 0 || answer->error.code != ERROR_ABSENT || session->must_exist)
            return server;
        if (has_started || monotonic_now() >= deadline) {
            (void)lose(session->name, answer);
            return -1;
        }
        if (place_holder(&place) ? poll(&(struct pollfd){cancellation, POLLIN}, 1, RETRY_MILLISECONDS) != 0
                                 : !start_server(arena, start, cancellation, answer))
            return -1;
        has_started = answer->kind == ANSWER_DONE;
    }
}
