#include "session/streams.h"

#include "base/fd.h"
#include "base/secrets.h"
#include "base/units.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { TERMINAL_BYTES_MAX = 1024 * 1024, EARLY_BYTES_MAX = 3 };

void streams_open(Streams *streams, const StreamSetup *setup, Jail *jail, Outcome *outcome)
{
    Error error;
    const int *master = &jail->handles[HANDLE_TERMINAL];
    *streams = (Streams){setup, jail, outcome, .terminal = NO_TERMINAL};
    if (*master >= 0 && setup->relays_terminal && !terminal_open(&streams->terminal, master, &error))
        outcome_decide(outcome, REASON_HOST, "%s", error.message);
    if (*master >= 0 && !setup->relays_terminal &&
        ioctl(*master, TIOCSWINSZ, &(struct winsize){USUAL_ROWS, USUAL_COLUMNS}) != 0)
        outcome_decide(outcome, REASON_HOST, "cannot set the terminal's size: %m");
    feed_open(&streams->feed, setup->input, setup->input_text, setup->keeps_input_open, &jail->streams[0],
              jail->unread);
}

static bool has_terminal(const Streams *streams)
{
    return streams->jail->handles[HANDLE_TERMINAL] >= 0;
}

static bool is_held_back(const Streams *streams, int stream)
{
    const StreamSetup *setup = streams->setup;
    return (setup->raw[stream] && sink_is_full(setup->raw[stream])) ||
           (setup->on_output && sink_is_full(setup->records));
}

void streams_watch(Streams *streams, Loop *loop)
{
    const int *pipes = streams->jail->streams;
    const Sink *records = streams->setup->records;
    feed_watch(&streams->feed, loop);
    terminal_watch(&streams->terminal, loop);
    /* With no event asked for, poll still says when the reader has left. */
    loop_watch(loop, records->fd, records->pending.length ? POLLOUT : 0, &streams->ready.records);
    for (int stream = 0; stream < 2; stream++) {
        const Sink *raw = streams->setup->raw[stream];
        loop_watch(loop, is_held_back(streams, stream) ? -1 : pipes[1 + stream], POLLIN,
                   &streams->ready.output[stream]);
        loop_watch(loop, raw && raw->pending.length ? raw->fd : -1, POLLOUT, &streams->ready.raw[stream]);
    }
}

/* A letter that is typed must show at once, even if a secret begins with it. It stays queued, to blank the rest. */
static void show_early(Streams *streams)
{
    Text held = queue_content(&streams->output[0]);
    if (held.length <= streams->shown_early || held.length > EARLY_BYTES_MAX)
        return;
    sink_add(streams->setup->raw[0], (Text){held.start + streams->shown_early, held.length - streams->shown_early});
    sink_push(streams->setup->raw[0]);
    streams->shown_early = held.length;
}

/* `bytes` is `ready` with its secrets blanked. Where the two differ, a secret's mark begins, which is shown whole. */
static Text without_early(Streams *streams, Text ready, Text bytes)
{
    size_t shown = MIN(streams->shown_early, ready.length);
    size_t same = 0;
    while (same < MIN(shown, bytes.length) && ready.start[same] == bytes.start[same])
        same++;
    streams->shown_early -= shown;
    return (Text){bytes.start + same, bytes.length - same};
}

static void pass_on(Streams *streams, int stream, bool is_last)
{
    const StreamSetup *setup = streams->setup;
    SCOPED_ARENA arena = {0};
    Text ready = queue_content(&streams->output[stream]);
    ready.length -= is_last ? 0 : secrets_unfinished(ready);
    ready.length -= is_last || (setup->raw[stream] && !setup->disarms_output) ? 0 : unfinished_character(ready);
    if (!ready.length)
        return;
    Text bytes = secrets_blank(&arena, ready);
    capture_add(&streams->outcome->output[stream], bytes, setup->limits->max_output);
    if (setup->raw[stream]) {
        sink_add(setup->raw[stream],
                 setup->disarms_output ? plain_lines(&arena, bytes) : without_early(streams, ready, bytes));
        sink_push(setup->raw[stream]);
    }
    if (setup->on_output)
        setup->on_output(setup->context, stream, bytes);
    queue_drop(&streams->output[stream], ready.length);
}

/* Returns the number of bytes. */
static size_t read_output(Streams *streams, int stream)
{
    int *pipe = &streams->jail->streams[1 + stream];
    ssize_t count = queue_read(&streams->output[stream], *pipe);
    /* That is how a terminal says that the jail has gone. */
    count = count < 0 && errno == EIO && has_terminal(streams) ? 0 : count;
    if (count < 0 && errno != EAGAIN)
        outcome_decide(streams->outcome, REASON_HOST, "cannot read the payload's output: %m");
    if (count == 0)
        fd_close(pipe);
    pass_on(streams, stream, false);
    if (streams->terminal.is_raw)
        show_early(streams);
    return count > 0 ? (size_t)count : 0;
}

static void stop_flood(const Streams *streams)
{
    const Limits *limits = streams->setup->limits;
    Outcome *outcome = streams->outcome;
    uint64_t limit = MAX(limits->total_output, 2 * limits->max_output);
    if (!streams->setup->raw[0] && outcome->output[0].total + outcome->output[1].total > limit)
        outcome_decide(outcome, REASON_OUTPUT, "wrote over %s of output; write to a file, or use --raw",
                       describe_size(outcome->arena, limit));
}

/* A terminal hangs up when its master is closed, of which we hold three copies. */
static void hang_up(Streams *streams, int stream)
{
    fd_close(&streams->jail->streams[1 + stream]);
    if (!streams->terminal.master || stream)
        return;
    fd_close(&streams->jail->streams[0]);
    fd_close(&streams->jail->handles[HANDLE_TERMINAL]);
}

bool streams_serve(Streams *streams)
{
    bool is_active = false;
    Sink *records = streams->setup->records;
    if (streams->ready.records)
        sink_push(records);
    if (records->error || streams->ready.records & (POLLERR | POLLHUP))
        outcome_decide(streams->outcome, REASON_HOST, "the reader of the records is gone");
    terminal_serve(&streams->terminal);
    if (!feed_serve(&streams->feed))
        outcome_decide(streams->outcome, REASON_HOST, "cannot write to the payload's stdin: %m");
    for (int stream = 0; stream < 2; stream++) {
        Sink *raw = streams->setup->raw[stream];
        if (streams->ready.raw[stream])
            sink_push(raw);
        if (streams->ready.output[stream])
            is_active = read_output(streams, stream) || is_active;
        is_active = is_active || is_held_back(streams, stream);
        /* When our reader leaves, the payload's does: it gets SIGPIPE or SIGHUP, as it would without us. */
        if (raw && raw->error)
            hang_up(streams, stream);
    }
    stop_flood(streams);
    return is_active;
}

/* As on any terminal, a signal is for the job in the foreground. Just after the start there is none yet. */
static int send_signal(const Streams *streams, int number)
{
    Error error;
    if (has_terminal(streams) && (number == SIGINT || number == SIGQUIT || number == SIGTSTP) &&
        tcgetpgrp(streams->jail->handles[HANDLE_TERMINAL]) > 0)
        return ioctl(streams->jail->handles[HANDLE_TERMINAL], TIOCSIG, number) == 0 ? 0 : errno;
    return jail_send(&streams->jail->init, &(JailOrder){JAIL_SIGNAL, .number = number}, &error) ? 0 : ESRCH;
}

int streams_steer(Streams *streams, const Steering *steering)
{
    struct winsize size = {steering->rows, steering->columns};
    switch (steering->kind) {
    case STEER_INPUT:
        return feed_add(&streams->feed, steering->data, steering->ends_input);
    case STEER_SIGNAL:
        return send_signal(streams, steering->signal);
    case STEER_RESIZE:
        return !has_terminal(streams)                                                   ? ENOTTY
               : ioctl(streams->jail->handles[HANDLE_TERMINAL], TIOCSWINSZ, &size) == 0 ? 0
                                                                                        : errno;
    default:
        return EINVAL;
    }
}

void streams_add_line(Streams *streams, const char *line)
{
    queue_add(&streams->output[1], text_of(line));
}

/* Only what is there now. A process outside the payload may hold the pipe too, and never stop writing. */
static void drain_output(Streams *streams, int stream)
{
    int pipe = streams->jail->streams[1 + stream];
    /* A terminal does not count what is still on its way, which is less than this. */
    int left = pipe >= 0 && has_terminal(streams) ? TERMINAL_BYTES_MAX : 0;
    if (pipe >= 0 && !left && ioctl(pipe, FIONREAD, &left) != 0)
        outcome_decide(streams->outcome, REASON_HOST, "cannot read the payload's output: %m");
    for (size_t count = 1; left > 0 && count; left -= (int)count)
        count = read_output(streams, stream);
}

static void close_output(Streams *streams, int stream)
{
    drain_output(streams, stream);
    pass_on(streams, stream, true);
    queue_free(&streams->output[stream]);
}

/* With a terminal, stdout was made for the raw mode, and stderr has only our own lines, which need the usual one. */
void streams_close(Streams *streams)
{
    close_output(streams, 0);
    if (streams->terminal.master) {
        /* A failure stays in the sink, and is reported with the result. */
        (void)sink_flush(streams->setup->raw[0], streams->setup->cancellation);
        terminal_close(&streams->terminal, streams->outcome->reason || streams->outcome->signal);
    }
    close_output(streams, 1);
    feed_close(&streams->feed);
}
