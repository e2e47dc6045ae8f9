/*
 * --jsonl. Workers run the requests, and whole records are copied back. The process that reads the lines runs none
 * itself, so that it is free to answer an operation at any time.
 */
#include "audit/record/lines.h"
#include "audit/record/session.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/jsonl_ops.h"
#include "cli/jsonl_session.h"
#include "session/pool.h"
#include "session/run.h"
#include "session/steering.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    Front *front;
    LineReader reader;
    Pool pool;
    Backlog backlog;
    Ops ops;
    Attachment attachment;
    unsigned jobs;
    bool gives_receipts;
    bool is_stopping;
    bool had_long_line;
} Dispatcher;

static const char *describe_excess(Arena *arena, const LineReader *reader)
{
    return arena_format(arena, "%s; put data in a file of the workspace", lines_excess(reader, arena));
}

/* Returns whether the line is a request, good or bad. Any other is dealt with. */
static bool is_request(const Ops *ops, Arena *arena, Text line, Request *request, Error *error)
{
    Op op;
    bool is_valid = request_or_op_parse(arena, line, request, &op, error);
    if (is_valid)
        *error = (Error){0};
    if (!op.kind || (is_valid && op.kind == OP_FILE))
        return true;
    if (is_valid)
        ops_take(ops, request, &op);
    else
        sink_add(&ops->front->records, op_record(arena, request, &op, EINVAL, error->message));
    return false;
}

static void answer(Front *front, const LineReader *reader, LineState state, Text line)
{
    SCOPED_ARENA arena = {0};
    Request request;
    Error error;
    if (state == LINE_TOO_LARGE) {
        request = request_of_outline(&arena, &reader->outline);
        run_failure(front, &request, REASON_INPUT, describe_excess(&arena, reader));
    } else if (!is_request(&(Ops){front, &(Backlog){0}}, &arena, line, &request, &error)) {
        sink_flush(&front->records, front->cancellation);
    } else if (*error.message) {
        run_failure(front, &request, REASON_INPUT, error.message);
    } else {
        run_request(front, &request);
    }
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
            /* A request is steered only after its first record, so what is there now came too late for the last. */
            steering_discard(front->steering);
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
    Dispatcher *dispatcher = context;
    lines_close(&dispatcher->reader);
    while (dispatcher->backlog.first)
        backlog_remove(&dispatcher->backlog, dispatcher->backlog.first);
    dispatcher->front->steering = control;
    dispatcher->front->awaits_receipts = dispatcher->gives_receipts;
    return serve_in_turn(dispatcher->front, lines, true);
}

static void copy_record(void *context, void *job, Text record)
{
    Dispatcher *dispatcher = context;
    Pending *pending = job;
    sink_add(&dispatcher->front->records, record);
    if (is_result_record(record))
        ops_conclude(&dispatcher->ops, pending);
    else if (pending->state == PENDING_SENT)
        pending->state = PENDING_CHECKED;
}

static bool take_answer(void *context, void *job, int control)
{
    return ops_receive(&((Dispatcher *)context)->ops, job, control);
}

static void fail_line(Front *front, Text line, Reason reason, const char *message)
{
    SCOPED_ARENA arena = {0};
    Request request;
    Error ignored;
    request_or_op_parse(&arena, line, &request, &(Op){0}, &ignored);
    run_failure(front, &request, reason, message);
}

static void end_request(void *context, void *job, Text line, bool is_lost)
{
    Dispatcher *dispatcher = context;
    if (is_lost)
        fail_line(dispatcher->front, line, dispatcher->is_stopping ? REASON_CANCELLED : REASON_HOST,
                  "the request's worker ended before it answered");
    ops_conclude(&dispatcher->ops, job);
    backlog_remove(&dispatcher->backlog, job);
}

static void start_requests(Dispatcher *dispatcher)
{
    Backlog *backlog = &dispatcher->backlog;
    for (Pending *pending; !dispatcher->front->records.error && (pending = backlog_next(backlog, dispatcher->jobs));) {
        SCOPED_ARENA arena = {0};
        Text line = pending->line;
        arena_adopt(&arena, &pending->line_arena);
        backlog_drop_line(backlog, pending);
        if (pending->refusal) {
            run_failure(dispatcher->front, &pending->label, REASON_INPUT, pending->refusal);
            backlog_remove(backlog, pending);
        } else {
            pool_submit(&dispatcher->pool, pending, line);
        }
    }
}

/* A bad request waits its turn like any other, so that results keep their order. */
static void take_line(Dispatcher *dispatcher, LineState state, Text line)
{
    SCOPED_ARENA arena = {0};
    Request request;
    Error error;
    if (state == LINE_TOO_LARGE) {
        request = request_of_outline(&arena, &dispatcher->reader.outline);
        Pending *pending = backlog_add(&dispatcher->backlog, &request, text_of(""));
        pending->refusal = describe_excess(&pending->arena, &dispatcher->reader);
    } else if (is_request(&dispatcher->ops, &arena, line, &request, &error)) {
        backlog_add(&dispatcher->backlog, &request, line);
    }
}

/* Returns whether there is room for a line, and none to fill it. */
static bool take_lines(Dispatcher *dispatcher)
{
    for (start_requests(dispatcher); !backlog_is_full(&dispatcher->backlog); start_requests(dispatcher)) {
        Text line;
        LineState state = lines_next(&dispatcher->reader, &line);
        if (state == LINE_NONE)
            return true;
        dispatcher->had_long_line = dispatcher->had_long_line || line.length > LONG_LINE_BYTES;
        take_line(dispatcher, state, line);
    }
    return false;
}

/* If a worker has gone, its request ends. */
static void steer_workers(Dispatcher *dispatcher)
{
    const Sink *records = &dispatcher->front->records;
    bool may_begin = !dispatcher->gives_receipts || (!records->pending.length && !records->error);
    for (Pending *pending = dispatcher->backlog.first; pending; pending = pending->next) {
        if (pending->state == PENDING_CHECKED && may_begin) {
            pending->state = PENDING_BEGUN;
            if (dispatcher->gives_receipts)
                (void)steering_send_receipt(pool_control_of(&dispatcher->pool, pending));
        }
        if (pending->state == PENDING_BEGUN && pending->deliveries)
            ops_send(pending, pool_control_of(&dispatcher->pool, pending));
    }
}

static void stop(Dispatcher *dispatcher, int signal_number)
{
    dispatcher->is_stopping = true;
    pool_cancel(&dispatcher->pool, NULL, signal_number);
}

static void cancel_queue(Dispatcher *dispatcher)
{
    for (Pending *pending; (pending = dispatcher->backlog.first); backlog_remove(&dispatcher->backlog, pending)) {
        const char *message = "jailexec was stopped before it began";
        if (dispatcher->front->records.error)
            continue;
        if (pending->refusal)
            run_failure(dispatcher->front, &pending->label, REASON_INPUT, pending->refusal);
        else
            fail_line(dispatcher->front, pending->line, REASON_CANCELLED, message);
    }
}

/* A session that is killed sends no record for its jobs, so a client that waits for one must be told. */
static void serve_session(Dispatcher *dispatcher)
{
    SCOPED_ARENA arena = {0};
    Front *front = dispatcher->front;
    attachment_serve(&dispatcher->attachment, &dispatcher->pool, &front->records);
    if (dispatcher->attachment.socket < 0)
        sink_add(&front->records,
                 session_record(&arena, &(SessionReport){.name = front->options->session.name, .action = "ended"}));
}

static bool await_events(Dispatcher *dispatcher, Loop *loop, bool wants_input)
{
    Sink *records = &dispatcher->front->records;
    bool takes_records = !sink_is_full(records) || dispatcher->is_stopping;
    bool needs_reader = records->pending.length || (dispatcher->backlog.first && !records->error);
    short input;
    short output;
    short cancellation;
    short jobs;
    loop_watch(loop, wants_input ? dispatcher->reader.fd : -1, POLLIN, &input);
    /* With no event asked for, poll still says when the reader has left. */
    loop_watch(loop, needs_reader ? records->fd : -1, records->pending.length ? POLLOUT : 0, &output);
    loop_watch(loop, dispatcher->is_stopping ? -1 : dispatcher->front->cancellation, POLLIN, &cancellation);
    loop_watch(loop, takes_records ? dispatcher->attachment.socket : -1, POLLIN, &jobs);
    pool_watch(&dispatcher->pool, loop, takes_records);
    if (!loop_wait(loop))
        return false;
    if (input)
        lines_read(&dispatcher->reader);
    if (output & (POLLERR | POLLHUP) && !records->pending.length)
        records->error = EPIPE;
    pool_serve(&dispatcher->pool);
    if (jobs)
        serve_session(dispatcher);
    return true;
}

static void release_memory(Dispatcher *dispatcher)
{
    Queue *unwritten = &dispatcher->front->records.pending;
    queue_shrink(unwritten);
    if (!dispatcher->had_long_line || dispatcher->backlog.first || unwritten->length)
        return;
    dispatcher->had_long_line = false;
    return_free_memory();
}

/* Returns false when all is done. */
static bool turn(Dispatcher *dispatcher, Loop *loop)
{
    Sink *records = &dispatcher->front->records;
    LineReader *reader = &dispatcher->reader;
    sink_push(records);
    bool goes_on = !dispatcher->is_stopping && !cancelling_signal() && !records->error;
    bool is_held_back = sink_is_full(records);
    bool wants_lines = goes_on && !is_held_back && take_lines(dispatcher);
    if (wants_lines && reader->has_ended)
        ops_end_input(&dispatcher->ops);
    if (!is_held_back)
        sink_push(records);
    release_memory(dispatcher);
    if (!dispatcher->is_stopping && (!goes_on || records->error))
        stop(dispatcher, cancelling_signal() ? cancelling_signal() : SIGTERM);
    if ((dispatcher->is_stopping || (wants_lines && reader->has_ended)) && !pool_count_busy(&dispatcher->pool))
        return false;
    steer_workers(dispatcher);
    if (await_events(dispatcher, loop, wants_lines && !reader->has_ended))
        return true;
    reader->error = errno;
    stop(dispatcher, SIGKILL);
    return false;
}

static int dispatch(Dispatcher *dispatcher)
{
    SCOPED_LOOP loop = NEW_LOOP;
    Front *front = dispatcher->front;
    pool_prepare(&dispatcher->pool);
    while (turn(dispatcher, &loop))
        continue;
    pool_close(&dispatcher->pool);
    lines_close(&dispatcher->reader);
    cancel_queue(dispatcher);
    bool has_ended_well = attachment_close(&dispatcher->attachment, front);
    if (!sink_flush(&front->records, front->cancellation))
        warn_user("cannot write the records: %s", strerror(front->records.error));
    int status = exit_status(front, dispatcher->reader.error);
    return status || has_ended_well ? status : EXIT_JAILEXEC_FAILED;
}

int serve_requests(Front *front, RunOptions *options, unsigned jobs)
{
    SCOPED_ARENA arena = {0};
    Error error;
    /* Where nothing runs, there is nothing to steer. */
    if (jobs == 1 && options->mode != MODE_RUN)
        return serve_in_turn(front, STDIN_FILENO, false);
    Dispatcher dispatcher = {front,
                             {STDIN_FILENO, REQUEST_LIMITS},
                             {front, &dispatcher, work, copy_record, end_request, take_answer, .is_steered = true},
                             .ops = {front, &dispatcher.backlog},
                             NO_ATTACHMENT,
                             jobs,
                             .gives_receipts = jobs == 1 && !options->session.name};
    if (!options->session.name || options->mode != MODE_RUN || attachment_open(&dispatcher.attachment, options, &error))
        return dispatch(&dispatcher);
    Request request = request_new(&arena);
    warn_user("%s", error.message);
    return run_failure(front, &request, REASON_INPUT, error.message);
}
