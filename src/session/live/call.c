/* A client's side of one request in a session. */
#include "base/fd.h"
#include "base/loop.h"
#include "base/path.h"
#include "base/process.h"
#include "session/live/connection.h"
#include "session/terminal.h"
#include "session/verdict.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Tells the worker of the terminal's size, as the signal for that comes only to us. */
typedef struct {
    int signals;
    int ours;
    int workers;
} Resizer;

static void resizer_close(Resizer *resizer)
{
    fd_close(&resizer->signals);
    fd_close(&resizer->ours);
    fd_close(&resizer->workers);
}

static bool resizer_open(Resizer *resizer)
{
    sigset_t signals;
    return sigemptyset(&signals) == 0 && sigaddset(&signals, SIGWINCH) == 0 &&
           sigprocmask(SIG_BLOCK, &signals, NULL) == 0 &&
           (resizer->signals = signalfd(-1, &signals, SFD_CLOEXEC)) >= 0 &&
           channel_pair(&resizer->ours, &resizer->workers);
}

/* A size that does not arrive costs only a redrawing. The answers are read, so that they never fill the socket. */
static void resizer_serve(const Resizer *resizer)
{
    struct signalfd_siginfo signal;
    char answers[256];
    Channel worker = steering_channel(resizer->ours);
    struct winsize size = terminal_size();
    (void)recv(resizer->ours, answers, sizeof answers, MSG_DONTWAIT);
    if (read_exactly(resizer->signals, &signal, sizeof signal))
        (void)channel_send(&worker, code_steering,
                           &(Steering){STEER_RESIZE, .rows = size.ws_row, .columns = size.ws_col});
}

/* The worker writes the result of a cancelled command too, so we go on waiting. */
static void await_worker(int worker, int cancellation, const Resizer *resizer)
{
    SCOPED_LOOP loop = NEW_LOOP;
    for (short has_answer = 0; !has_answer;) {
        short is_cancelled = 0;
        short is_resized = 0;
        loop_watch(&loop, worker, POLLIN, &has_answer);
        loop_watch(&loop, cancellation, POLLIN, &is_cancelled);
        loop_watch(&loop, resizer->signals, POLLIN, &is_resized);
        if (!loop_wait(&loop))
            return;
        if (is_resized)
            resizer_serve(resizer);
        if (is_cancelled) {
            (void)send(worker, &(char){(char)cancelling_signal()}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
            cancellation = -1;
        }
    }
}

static Language likely_interpreter(const Call *call)
{
    const Request *request = &call->request;
    Language language = request->language == LANGUAGE_UNKNOWN ? call->options.language : request->language;
    return language == LANGUAGE_UNKNOWN || !may_use_interpreter(call) ? LANGUAGE_BASH : language;
}

bool may_use_interpreter(const Call *call)
{
    const Request *request = &call->request;
    return !request->is_program && !request->is_background && !request->has_terminal && !call->options.has_terminal;
}

static bool place_call(Arena *arena, const Call *call, int cancellation, const Resizer *resizer, Answer *answer)
{
    const SessionOptions *session = &call->options.session;
    Start start = {call->options, call->options.start ? absolute_folder(arena, call->options.start) : NULL};
    Greeting greeting = {PURPOSE_RUN, session->owner, session->terms, likely_interpreter(call)};
    for (;; greeting.interpreter = (Language)answer->number) {
        SCOPED_FD worker = connect_or_start(arena, &start, &greeting, cancellation, answer);
        if (worker < 0)
            return false;
        /* If this fails, so does the receiving. */
        if (channel_send(&TRUSTING_CHANNEL(worker), code_call, call))
            await_worker(worker, cancellation, resizer);
        else
            (void)shutdown(worker, SHUT_RDWR);
        if (!receive_answer(arena, worker, session->name, answer))
            return false;
        if (answer->kind != ANSWER_ELSEWHERE)
            return true;
    }
}

/* The worker is outside our terminal's job control, so nothing would keep it from the keys of the foreground job. */
static int open_input(const Request *request)
{
    if (request->input < 0 || tcgetsid(request->input) != getsid(0))
        return request->input < 0 ? -1 : fcntl(request->input, F_DUPFD_CLOEXEC, 0);
    return terminal_is_anothers() ? -1 : open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

/* The caller's settings describe only a terminal that is relayed to the caller's. */
static StringList variables_of(Arena *arena, const RunOptions *options, const Request *request)
{
    const char *kind = options->has_terminal ? nonempty_variable("TERM") : NULL;
    const char *colours = options->has_terminal ? nonempty_variable("COLORTERM") : NULL;
    StringList variables = {0};
    if (options->has_terminal || request->has_terminal)
        LIST_ADD(arena, &variables, arena_format(arena, "TERM=%s", kind ? kind : "xterm"));
    if (colours)
        LIST_ADD(arena, &variables, arena_format(arena, "COLORTERM=%s", colours));
    list_extend(arena, &variables, request->variables);
    return variables;
}

static int run_call(Front *front, Arena *arena, const Request *request, Preview *question)
{
    __attribute__((cleanup(resizer_close))) Resizer resizer = {-1, -1, -1};
    const RunOptions *options = front->options;
    SCOPED_FD input = request->is_background ? -1 : open_input(request);
    SCOPED_FD terminal = request->obstacle ? -1 : open_own_terminal();
    Answer answer;
    if (options->has_terminal && !resizer_open(&resizer))
        return run_failure(front, request, REASON_HOST, arena_format(arena, "cannot relay the terminal: %m"));
    Call call = {*options,
                 *request,
                 request->file ? path_real(arena, request->file) : NULL,
                 .streams = {input, options->is_raw ? front->raw[0].fd : -1, front->raw[1].fd},
                 front->records.fd,
                 terminal,
                 options->has_terminal ? resizer.workers : front->steering};
    call.previews_if_asking = question;
    call.request.variables = variables_of(arena, options, request);
    call.request.input = input < 0 ? -1 : STDIN_FILENO;
    /* A failure stays in the sink. */
    (void)sink_flush(&front->records, front->cancellation);
    if (place_call(arena, &call, front->cancellation, &resizer, &answer)) {
        if (question)
            *question = answer.preview;
        front->moved_to = answer.folder && !options->serves_many ? arena_string(&front->arena, answer.folder) : NULL;
        return answer.number;
    }
    if (!cancelling_signal())
        return run_failure(front, request, (Reason)answer.number, answer.error.message);
    (void)run_failure(front, request, REASON_CANCELLED,
                      arena_format(arena, "jailexec got SIG%s", sigabbrev_np(cancelling_signal())));
    return EXIT_SIGNAL_BASE + cancelling_signal();
}

int session_run(Front *front, const Request *request)
{
    SCOPED_ARENA arena = {0};
    return run_call(front, &arena, request, NULL);
}

Preview session_run_unless_asking(Front *front, Arena *arena, const Request *request)
{
    Preview question = {VERDICT_ALLOW};
    (void)run_call(front, arena, request, &question);
    return question;
}

bool session_preview(const RunOptions *options, Arena *arena, const Request *request, Preview *preview, Error *error)
{
    Call call = {*options, *request, .is_preview = true, .streams = {-1, -1, -1}, -1, -1, -1};
    Answer answer;
    call.request.input = -1;
    bool has_answer = place_call(arena, &call, -1, &(Resizer){-1, -1, -1}, &answer);
    *preview = answer.preview;
    *error = answer.error;
    return has_answer;
}
