#include "session/streams.h"

#include "base/fd.h"
#include "base/secrets.h"
#include "base/units.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { POLL_INPUT, POLL_FEED, POLL_OUTPUT, POLL_RAW = POLL_OUTPUT + 2 };

static void end_feed_if_done(Streams *streams)
{
    if (streams->input < 0 && !streams->feed.length)
        fd_close(&streams->watch->jail->streams[0]);
}

void streams_open(Streams *streams, const Watch *watch, Outcome *outcome)
{
    *streams = (Streams){.watch = watch, .outcome = outcome, .input = watch->input};
    queue_add(&streams->feed, watch->input_text);
    end_feed_if_done(streams);
}

static bool is_held_back(const Streams *streams, int stream)
{
    const Watch *watch = streams->watch;
    return (watch->raw[stream] && sink_is_full(watch->raw[stream])) ||
           (watch->hooks.on_output && sink_is_full(watch->records));
}

void streams_poll(const Streams *streams, struct pollfd polls[STREAM_POLLS])
{
    const int *pipes = streams->watch->jail->streams;
    polls[POLL_INPUT] = (struct pollfd){.fd = streams->feed.length ? -1 : streams->input, .events = POLLIN};
    polls[POLL_FEED] = (struct pollfd){.fd = streams->feed.length ? pipes[0] : -1, .events = POLLOUT};
    for (int stream = 0; stream < 2; stream++) {
        const Sink *raw = streams->watch->raw[stream];
        polls[POLL_OUTPUT + stream] =
            (struct pollfd){.fd = is_held_back(streams, stream) ? -1 : pipes[1 + stream], .events = POLLIN};
        polls[POLL_RAW + stream] = raw ? sink_poll(raw) : (struct pollfd){.fd = -1};
    }
}

static void serve_input(Streams *streams, const struct pollfd polls[STREAM_POLLS])
{
    if (polls[POLL_INPUT].revents) {
        ssize_t count = queue_read(&streams->feed, streams->input);
        streams->input_bytes += count > 0 ? (size_t)count : 0;
        if (count == 0 || (count < 0 && errno != EAGAIN))
            streams->input = -1;
    }
    if (polls[POLL_FEED].revents) {
        Text pending = queue_content(&streams->feed);
        ssize_t written = write(streams->watch->jail->streams[0], pending.start, pending.length);
        if (written < 0 && errno != EAGAIN)
            outcome_decide(streams->outcome, REASON_HOST, "cannot write to the payload's stdin: %m");
        queue_drop(&streams->feed, written < 0 ? 0 : (size_t)written);
    }
    end_feed_if_done(streams);
}

static void pass_on(Streams *streams, int stream, bool is_last)
{
    const Watch *watch = streams->watch;
    SCOPED_ARENA arena = {0};
    Text ready = queue_content(&streams->output[stream]);
    ready.length -= is_last ? 0 : secrets_unfinished(ready);
    ready.length -= is_last || (watch->raw[stream] && !watch->disarms_output) ? 0 : unfinished_character(ready);
    if (!ready.length)
        return;
    Text bytes = secrets_blank(&arena, ready);
    capture_add(&streams->outcome->output[stream], bytes, watch->limits->max_output);
    if (watch->raw[stream]) {
        sink_add(watch->raw[stream], watch->disarms_output ? plain_lines(&arena, bytes) : bytes);
        sink_push(watch->raw[stream]);
    }
    if (watch->hooks.on_output)
        watch->hooks.on_output(watch->hooks.context, stream, bytes);
    queue_drop(&streams->output[stream], ready.length);
}

static bool read_output(Streams *streams, int stream)
{
    int *pipe = &streams->watch->jail->streams[1 + stream];
    ssize_t count = queue_read(&streams->output[stream], *pipe);
    if (count < 0 && errno != EAGAIN)
        outcome_decide(streams->outcome, REASON_HOST, "cannot read the payload's output: %m");
    if (count == 0)
        fd_close(pipe);
    pass_on(streams, stream, false);
    return count > 0;
}

static void stop_flood(const Streams *streams)
{
    const Limits *limits = streams->watch->limits;
    Outcome *outcome = streams->outcome;
    uint64_t limit = MAX(limits->total_output, 2 * limits->max_output);
    if (!streams->watch->raw[0] && outcome->output[0].total + outcome->output[1].total > limit)
        outcome_decide(outcome, REASON_OUTPUT, "wrote over %s of output; write to a file, or use --raw",
                       describe_size(outcome->arena, limit));
}

bool streams_serve(Streams *streams, const struct pollfd polls[STREAM_POLLS])
{
    bool is_active = false;
    serve_input(streams, polls);
    for (int stream = 0; stream < 2; stream++) {
        Sink *raw = streams->watch->raw[stream];
        if (polls[POLL_RAW + stream].revents)
            sink_push(raw);
        if (polls[POLL_OUTPUT + stream].revents)
            is_active = read_output(streams, stream) || is_active;
        is_active = is_active || is_held_back(streams, stream);
        /* When our reader leaves, the payload's does: it gets SIGPIPE, as it would without us. */
        if (raw && raw->error)
            fd_close(&streams->watch->jail->streams[1 + stream]);
    }
    stop_flood(streams);
    return is_active;
}

void streams_say(Streams *streams, const char *line)
{
    queue_add(&streams->output[1], text_of(line));
}

/* So that "while read line; do jailexec ...; done < file" loses no lines. It cannot work on a pipe. The
 * payload can write into its own stdin, so never more goes back than was taken. */
static void give_back_unread_input(const Streams *streams)
{
    int in_pipe = 0;
    if (streams->watch->input >= 0 && ioctl(streams->watch->jail->unread, FIONREAD, &in_pipe) == 0)
        (void)lseek(streams->watch->input, -(off_t)MIN(streams->feed.length + (size_t)in_pipe, streams->input_bytes),
                    SEEK_CUR);
}

void streams_close(Streams *streams)
{
    for (int stream = 0; stream < 2; stream++) {
        while (streams->watch->jail->streams[1 + stream] >= 0 && read_output(streams, stream))
            continue;
        pass_on(streams, stream, true);
        queue_free(&streams->output[stream]);
    }
    give_back_unread_input(streams);
    queue_free(&streams->feed);
}
