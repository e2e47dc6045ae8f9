/* --jsonl: each request is answered as it arrives. With --jobs, workers answer, and whole records are copied back. */
#include "audit/record/lines.h"
#include "base/process.h"
#include "cli/commands.h"
#include "session/pool.h"
#include "session/run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    Front *front;
    LineReader reader;
    Pool pool;
    unsigned jobs;
    bool is_stopping;
} Dispatcher;

static void refuse_large_request(Front *front, const LineReader *reader)
{
    SCOPED_ARENA arena = {0};
    Request request = request_of_outline(&arena, &reader->outline);
    run_failure(front, &request, REASON_INPUT,
                arena_format(&arena, "%s; put data in a file of the workspace", lines_excess(reader, &arena)));
}

static void answer(Front *front, const LineReader *reader, LineState state, Text line)
{
    SCOPED_ARENA arena = {0};
    Request request;
    Op op;
    Error error;
    if (state == LINE_TOO_LARGE)
        refuse_large_request(front, reader);
    else if (!request_or_op_parse(&arena, line, &request, &op, &error))
        run_failure(front, &request, REASON_INPUT, error.message);
    else if (op.kind > OP_FILE)
        run_failure(front, &request, REASON_INPUT, "nothing runs that this operation could act on");
    else
        run_request(front, &request);
}

static int exit_status(const Front *front, int input_error)
{
    if (cancelling_signal())
        return EXIT_SIGNAL_BASE + cancelling_signal();
    if (input_error)
        warn_user("cannot read the requests: %s", strerror(input_error));
    return input_error || front->records.error ? EXIT_JAILEXEC_FAILED : 0;
}

static int serve_in_turn(Front *front, int input, bool is_worker)
{
    LineReader reader = {input, REQUEST_LIMITS};
    while (!cancelling_signal() && !front->records.error) {
        Text line;
        LineState state = lines_next(&reader, &line);
        if (state != LINE_NONE) {
            answer(front, &reader, state, line);
            if (is_worker)
                pool_end_job(front);
            /* The next jail is a fork, and would keep a copy of the line. */
            lines_release(&reader);
            front_prepare_jail(front);
        } else if (reader.has_ended) {
            break;
        } else if (!await_request(front, input)) {
            reader.error = errno;
            break;
        } else if (!cancelling_signal()) {
            /* A cancelled worker must leave its line unread, so that the pool gives it to another. */
            lines_read(&reader);
        }
    }
    lines_close(&reader);
    return exit_status(front, reader.error);
}

static int work(void *context, int lines, int control)
{
    (void)control;
    Dispatcher *dispatcher = context;
    lines_close(&dispatcher->reader);
    return serve_in_turn(dispatcher->front, lines, true);
}

static void copy_record(void *context, void *job, Text record)
{
    (void)job;
    sink_add(&((Dispatcher *)context)->front->records, record);
}

static void answer_if_lost(void *context, void *job, Text line, bool is_lost)
{
    (void)job;
    const Dispatcher *dispatcher = context;
    SCOPED_ARENA arena = {0};
    Request request;
    Error ignored;
    if (!is_lost)
        return;
    request_or_op_parse(&arena, line, &request, &(Op){0}, &ignored);
    run_failure(dispatcher->front, &request, dispatcher->is_stopping ? REASON_CANCELLED : REASON_HOST,
                "the request's worker ended before it answered");
}

/* Returns whether there is room for a job, and no line to fill it. */
static bool hand_out_lines(Dispatcher *dispatcher)
{
    while (pool_count_busy(&dispatcher->pool) < dispatcher->jobs) {
        Text line;
        LineState state = lines_next(&dispatcher->reader, &line);
        if (state == LINE_NONE)
            return true;
        if (state == LINE_TOO_LARGE)
            refuse_large_request(dispatcher->front, &dispatcher->reader);
        else
            pool_submit(&dispatcher->pool, NULL, line);
    }
    return false;
}

static void stop(Dispatcher *dispatcher, int signal_number)
{
    dispatcher->is_stopping = true;
    pool_cancel(&dispatcher->pool, NULL, signal_number);
}

/* Returns false when all is done. */
static bool turn(Dispatcher *dispatcher, Loop *loop)
{
    Sink *records = &dispatcher->front->records;
    LineReader *reader = &dispatcher->reader;
    if (!dispatcher->is_stopping && (cancelling_signal() || records->error))
        stop(dispatcher, cancelling_signal() ? cancelling_signal() : SIGTERM);
    bool is_held_back = sink_is_full(records) && !dispatcher->is_stopping;
    bool wants_lines = !dispatcher->is_stopping && !is_held_back && hand_out_lines(dispatcher);
    if ((dispatcher->is_stopping || (wants_lines && reader->has_ended)) && !pool_count_busy(&dispatcher->pool))
        return false;

    short input;
    short output;
    short cancellation;
    loop_watch(loop, wants_lines && !reader->has_ended ? reader->fd : -1, POLLIN, &input);
    loop_watch(loop, records->pending.length ? records->fd : -1, POLLOUT, &output);
    loop_watch(loop, dispatcher->is_stopping ? -1 : dispatcher->front->cancellation, POLLIN, &cancellation);
    pool_watch(&dispatcher->pool, loop, !is_held_back);
    if (!loop_wait(loop)) {
        reader->error = errno;
        stop(dispatcher, SIGKILL);
        return false;
    }
    if (input)
        lines_read(reader);
    if (output)
        sink_push(records);
    queue_shrink(&records->pending);
    pool_serve(&dispatcher->pool);
    return true;
}

int serve_requests(Front *front, unsigned jobs)
{
    if (jobs == 1)
        return serve_in_turn(front, STDIN_FILENO, false);
    SCOPED_LOOP loop = NEW_LOOP;
    Dispatcher dispatcher = {
        front, {STDIN_FILENO, REQUEST_LIMITS}, {front, &dispatcher, work, copy_record, answer_if_lost}, jobs};
    while (turn(&dispatcher, &loop))
        continue;
    pool_close(&dispatcher.pool);
    lines_close(&dispatcher.reader);
    if (!sink_flush(&front->records, front->cancellation))
        warn_user("cannot write the records: %s", strerror(front->records.error));
    return exit_status(front, dispatcher.reader.error);
}
