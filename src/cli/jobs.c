/*
 * --jobs: each worker is a fork that serves one request at a time. This process hands out the lines and copies back
 * whole records, so that no two are ever mixed.
 */
#include "audit/record/lines.h"
#include "base/fd.h"
#include "base/process.h"
#include "cli/commands.h"
#include "session/run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { POLL_INPUT, POLL_CANCELLATION, POLL_RECORDS, POLL_WORKERS };

typedef struct {
    pid_t process; /* 0 until it is needed */
    int socket;
    bool is_busy;
    bool has_answered;
    bool has_waited; /* it was there before its request */
    Queue line;      /* kept, to name the request if the worker dies */
    Queue records;
    size_t scanned;
} Worker;

typedef struct {
    Session *session;
    LineReader reader;
    Worker *workers;
    unsigned count;
    bool is_stopping;
} Pool;

/* A new worker would otherwise keep its copy of them for good. */
static void free_buffers(Pool *pool)
{
    lines_close(&pool->reader);
    queue_free(&pool->session->records.pending);
    for (Worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        queue_free(&worker->line);
        queue_free(&worker->records);
    }
}

static bool start_worker(Pool *pool, Worker *worker)
{
    Session *session = pool->session;
    /* A connection to SQLite must not cross a fork. */
    ledger_close(&session->ledger);
    pid_t process = fork_connected(&worker->socket);
    if (process == 0) {
        leave_cores_to_the_kernel();
        free_buffers(pool);
        session->records = (Sink){.fd = worker->socket};
        int status = close_all_but((int[]){0, 1, 2, worker->socket, session->cancellation, session->cgroups}, 6)
                         ? serve_requests(session, worker->socket, true)
                         : 1;
        session_close(session);
        _exit(status);
    }
    worker->process = process < 0 ? 0 : process;
    return process > 0;
}

static void answer_for(Pool *pool, Text line, Reason reason, const char *message)
{
    SCOPED_ARENA arena = {0};
    Request request;
    Error ignored;
    request_parse(&arena, line, &request, &ignored);
    run_failure(pool->session, &request, reason, message);
}

static void retire(Pool *pool, Worker *worker)
{
    fd_close(&worker->socket);
    if (worker->process && await_child(worker->process) < 0)
        warn_user("cannot wait for a worker: %m");
    if (worker->is_busy && !worker->has_answered)
        answer_for(pool, queue_content(&worker->line), pool->is_stopping ? REASON_CANCELLED : REASON_HOST,
                   "the request's worker ended before it answered");
    queue_free(&worker->line);
    queue_free(&worker->records);
    *worker = (Worker){.socket = -1};
}

static void replace(Pool *pool, Worker *worker);

static void hand_over(Pool *pool, Worker *worker, Text line)
{
    queue_add(&worker->line, line);
    queue_add(&worker->line, text_of("\n"));
    worker->is_busy = true;
    worker->has_answered = false;
    worker->has_waited = worker->process;
    if ((!worker->process && !start_worker(pool, worker)) || !write_all(worker->socket, queue_content(&worker->line)))
        replace(pool, worker);
}

/* For a worker that ended before it had read its line. Nothing of the request has happened, so a new one can take it.
 */
static void replace(Pool *pool, Worker *worker)
{
    if (!worker->is_busy || !worker->has_waited || pool->is_stopping) {
        retire(pool, worker);
        return;
    }
    SCOPED_ARENA arena = {0};
    Text line = {text_copy(&arena, queue_content(&worker->line)), worker->line.length - 1};
    worker->is_busy = false;
    retire(pool, worker);
    hand_over(pool, worker, line);
}

/* Returns whether a worker is left idle for want of a line. */
static bool hand_out_lines(Pool *pool)
{
    for (Worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
        while (!worker->is_busy) {
            Text line;
            LineState state = lines_next(&pool->reader, &line);
            if (state == LINE_NONE)
                return true;
            if (state == LINE_TOO_LARGE)
                refuse_large_request(pool->session, &pool->reader);
            else
                hand_over(pool, worker, line);
        }
    }
    return false;
}

static void forget_request(Worker *worker)
{
    queue_drop(&worker->line, worker->line.length);
    queue_shrink(&worker->line);
    queue_shrink(&worker->records);
}

static void collect(Pool *pool, Worker *worker)
{
    ssize_t count = queue_read(&worker->records, worker->socket);
    if (count <= 0) {
        /* A socket that is closed with bytes unread resets its peer. */
        (count < 0 && errno == ECONNRESET ? replace : retire)(pool, worker);
        return;
    }
    for (;;) {
        Text content = queue_content(&worker->records);
        const char *newline = memchr(content.start + worker->scanned, '\n', content.length - worker->scanned);
        worker->scanned = newline ? 0 : content.length;
        if (!newline)
            return;
        Text record = text_between(content.start, newline + 1);
        if (record.length > 1)
            sink_add(&pool->session->records, record);
        worker->is_busy = record.length > 1;
        worker->has_answered = worker->has_answered || is_result_record(record);
        queue_drop(&worker->records, record.length);
        if (!worker->is_busy)
            forget_request(worker);
    }
}

static void stop_workers(Pool *pool, int signal_number)
{
    pool->is_stopping = true;
    for (const Worker *worker = pool->workers; worker < pool->workers + pool->count; worker++)
        if (worker->process && kill(worker->process, signal_number) != 0)
            warn_user("cannot stop a worker: %m");
}

/* Returns false when all is done. */
static bool turn(Pool *pool, struct pollfd *polls)
{
    Sink *records = &pool->session->records;
    if (!pool->is_stopping && (cancelling_signal() || records->error))
        stop_workers(pool, cancelling_signal() ? cancelling_signal() : SIGTERM);
    bool is_held_back = sink_is_full(records) && !pool->is_stopping;
    bool wants_lines = !pool->is_stopping && !is_held_back && hand_out_lines(pool);
    bool has_work = !pool->is_stopping && !(wants_lines && pool->reader.has_ended);

    polls[POLL_INPUT] = (struct pollfd){.fd = wants_lines && has_work ? pool->reader.fd : -1, .events = POLLIN};
    polls[POLL_CANCELLATION] =
        (struct pollfd){.fd = pool->is_stopping ? -1 : pool->session->cancellation, .events = POLLIN};
    polls[POLL_RECORDS] = sink_poll(records);
    for (unsigned index = 0; index < pool->count; index++) {
        polls[POLL_WORKERS + index] =
            (struct pollfd){.fd = is_held_back ? -1 : pool->workers[index].socket, .events = POLLIN};
        has_work = has_work || pool->workers[index].is_busy;
    }
    if (!has_work)
        return false;
    if (poll(polls, POLL_WORKERS + pool->count, -1) < 0 && errno != EINTR) {
        pool->reader.error = errno;
        stop_workers(pool, SIGKILL);
        return false;
    }
    if (polls[POLL_INPUT].revents)
        lines_read(&pool->reader);
    if (polls[POLL_RECORDS].revents)
        sink_push(records);
    queue_shrink(&records->pending);
    for (unsigned index = 0; index < pool->count; index++)
        if (polls[POLL_WORKERS + index].revents)
            collect(pool, &pool->workers[index]);
    return true;
}

int serve_requests_in_parallel(Session *session, int input, unsigned jobs)
{
    SCOPED_ARENA arena = {0};
    Pool pool = {session, {input, REQUEST_LIMITS}, arena_alloc(&arena, jobs, sizeof(Worker)), jobs, false};
    struct pollfd *polls = arena_alloc(&arena, POLL_WORKERS + jobs, sizeof *polls);
    for (unsigned index = 0; index < jobs; index++)
        pool.workers[index].socket = -1;
    while (turn(&pool, polls))
        continue;
    for (unsigned index = 0; index < jobs; index++)
        retire(&pool, &pool.workers[index]);
    lines_close(&pool.reader);
    if (!sink_flush(&session->records, session->cancellation))
        warn_user("cannot write the records: %s", strerror(session->records.error));
    return status_after_requests(session, pool.reader.error);
}
