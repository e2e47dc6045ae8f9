#include "session/pool.h"

#include "base/fd.h"
#include "base/process.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RESTARTS_MAX = 2 };

/* A fresh worker has had no job yet. A gone one has no process, and is freed before the next wait. */
typedef enum { WORKER_FRESH, WORKER_IDLE, WORKER_BUSY, WORKER_EXITING, WORKER_GONE } WorkerState;

struct Worker {
    Worker *next;
    WorkerState state;
    pid_t process;
    int lines;
    int control;
    short line_events;
    short control_events;

    void *job;
    Queue line; /* kept to the job's end: another worker may need it, and it names a lost request */
    size_t sent;
    unsigned restarts_left;
    Queue records;
    size_t scanned; /* bytes of `records` that hold no newline */
    bool has_result;
};

static _Noreturn void become_worker(Pool *pool, int lines, int control)
{
    Front *front = pool->front;
    /* The worker would otherwise keep its copy of these buffers for as long as it lives. */
    for (Worker *worker = pool->workers; worker; worker = worker->next) {
        queue_free(&worker->line);
        queue_free(&worker->records);
    }
    queue_free(&front->records.pending);
    front->records = (Sink){.fd = lines};
    int kept[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, lines, control, front->cancellation, front->cgroups};
    int status = close_all_but(kept, COUNT_OF(kept)) ? pool->work(pool->context, lines, control) : EXIT_JAILEXEC_FAILED;
    front_close(front);
    _exit(status);
}

static bool start_process(Pool *pool, Worker *worker)
{
    assert(!worker->process);
    int ends[] = {-1, -1};
    if (pool->on_control &&
        socketpair(AF_UNIX, (pool->is_steered ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    SCOPED_FD ours = ends[0];
    SCOPED_FD theirs = ends[1];
    /* A connection to SQLite must not cross a fork. */
    ledger_close(&pool->front->ledger);
    pid_t process = fork_connected(&worker->lines);
    if (process == 0)
        become_worker(pool, worker->lines, theirs);
    if (process < 0)
        return false;
    worker->process = process;
    worker->control = fd_take(&ours);
    worker->sent = 0;
    return true;
}

/* A worker's socket closes only as it exits, so after the end of its records this does not hold up the loop. */
static void reap(Worker *worker)
{
    fd_close(&worker->lines);
    fd_close(&worker->control);
    if (worker->process && await_child(worker->process) < 0)
        warn_user("cannot wait for a worker: %m");
    worker->process = 0;
}

static void free_gone_workers(Pool *pool)
{
    for (Worker **place = &pool->workers; *place;) {
        Worker *worker = *place;
        if (worker->state != WORKER_GONE) {
            place = &worker->next;
            continue;
        }
        *place = worker->next;
        queue_free(&worker->line);
        queue_free(&worker->records);
        free(worker);
    }
}

/* If no process can be started, the worker that is returned is gone. */
static Worker *idle_worker(Pool *pool)
{
    Worker **place = &pool->workers;
    for (; *place; place = &(*place)->next)
        if ((*place)->state == WORKER_FRESH || (*place)->state == WORKER_IDLE)
            return *place;
    return_free_memory();
    Worker *worker = *place = memory_or_exit(malloc(sizeof *worker));
    *worker = (Worker){.lines = -1, .control = -1};
    worker->state = start_process(pool, worker) ? WORKER_FRESH : WORKER_GONE;
    return worker;
}

static void serve_control(Pool *pool, Worker *worker)
{
    if (!pool->on_control(pool->context, worker->job, worker->control))
        fd_close(&worker->control);
}

static size_t bytes_unread(int socket)
{
    int count = 0;
    return ioctl(socket, FIONREAD, &count) == 0 ? (size_t)count : 0;
}

static void end_job(Pool *pool, Worker *worker, WorkerState next)
{
    assert(worker->state == WORKER_BUSY && worker->line.length);
    worker->state = next;
    Text line = {queue_content(&worker->line).start, worker->line.length - 1};
    pool->on_end(pool->context, worker->job, line, next == WORKER_GONE && !worker->has_result);
    queue_drop(&worker->line, worker->line.length);
    queue_shrink(&worker->line);
    worker->sent = 0;
}

static void retire(Pool *pool, Worker *worker)
{
    reap(worker);
    if (worker->state == WORKER_BUSY)
        end_job(pool, worker, WORKER_GONE);
    worker->state = WORKER_GONE;
}

/* If the worker has died, the send fails and the next read reports it. */
static void send_line(Worker *worker)
{
    Text unsent = text_after(queue_content(&worker->line), worker->sent);
    ssize_t count = send(worker->lines, unsent.start, unsent.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    worker->sent += count < 0 ? 0 : (size_t)count;
}

void pool_submit(Pool *pool, void *job, Text line)
{
    assert(!memchr(line.start, '\n', line.length));
    Worker *worker = idle_worker(pool);
    worker->state = WORKER_BUSY;
    worker->job = job;
    worker->restarts_left = RESTARTS_MAX;
    worker->has_result = false;
    queue_add(&worker->line, line);
    queue_add(&worker->line, text_of("\n"));
    if (worker->process)
        send_line(worker);
    else
        retire(pool, worker);
}

/* A failure shows when a job needs the worker. */
void pool_prepare(Pool *pool)
{
    (void)idle_worker(pool);
}

unsigned pool_count_busy(const Pool *pool)
{
    unsigned count = 0;
    for (const Worker *worker = pool->workers; worker; worker = worker->next)
        count += worker->state == WORKER_BUSY;
    return count;
}

int pool_control_of(const Pool *pool, const void *job)
{
    for (const Worker *worker = pool->workers; worker; worker = worker->next)
        if (worker->state == WORKER_BUSY && worker->job == job)
            return worker->control;
    return -1;
}

void pool_cancel(Pool *pool, const void *job, int signal_number)
{
    for (Worker *worker = pool->workers; worker; worker = worker->next) {
        if (!worker->process || (job && (worker->state != WORKER_BUSY || worker->job != job)))
            continue;
        worker->restarts_left = 0;
        if (kill(worker->process, signal_number) != 0)
            warn_user("cannot stop a worker: %m");
    }
}

/* A fresh worker's death is noticed only with its job. Otherwise one that cannot start would be forked without end. */
void pool_watch(Pool *pool, Loop *loop, bool takes_records)
{
    free_gone_workers(pool);
    for (Worker *worker = pool->workers; worker; worker = worker->next) {
        short events = (short)((takes_records ? POLLIN : 0) | (worker->sent < worker->line.length ? POLLOUT : 0));
        loop_watch(loop, events && worker->state != WORKER_FRESH ? worker->lines : -1, events, &worker->line_events);
        loop_watch(loop, worker->state == WORKER_BUSY ? worker->control : -1, POLLIN, &worker->control_events);
    }
}

static void take_records(Pool *pool, Worker *worker)
{
    while (worker->state == WORKER_BUSY) {
        Text content = queue_content(&worker->records);
        const char *newline = memchr(content.start + worker->scanned, '\n', content.length - worker->scanned);
        worker->scanned = newline ? 0 : content.length;
        if (!newline)
            return;
        Text record = text_between(content.start, newline + 1);
        worker->has_result = worker->has_result || is_result_record(record);
        if (worker->has_result && pool->is_steered && bytes_unread(worker->control))
            serve_control(pool, worker);
        if (record.length > 1)
            pool->on_record(pool->context, worker->job, record);
        else
            end_job(pool, worker, pool->is_single_use ? WORKER_EXITING : WORKER_IDLE);
        queue_drop(&worker->records, record.length);
    }
    queue_shrink(&worker->records);
}

static void receive(Pool *pool, Worker *worker)
{
    ssize_t count = queue_read(&worker->records, worker->lines);
    if (count > 0) {
        take_records(pool, worker);
        return;
    }
    /* A socket that is closed with bytes unread resets its peer. */
    bool is_unread = worker->sent < worker->line.length || (count < 0 && errno == ECONNRESET);
    /* Only if the worker left its job unread has nothing of it happened, so that another worker may take it. */
    if (worker->state == WORKER_BUSY && is_unread && worker->restarts_left) {
        worker->restarts_left--;
        reap(worker);
        if (start_process(pool, worker))
            return;
    }
    retire(pool, worker);
}

void pool_serve(Pool *pool)
{
    for (Worker *worker = pool->workers; worker; worker = worker->next) {
        if (worker->control_events)
            serve_control(pool, worker);
        if (worker->line_events & POLLOUT)
            send_line(worker);
        if (worker->line_events & ~POLLOUT)
            receive(pool, worker);
    }
}

void pool_drain(Pool *pool)
{
    for (Worker *worker = pool->workers; worker; worker = worker->next) {
        ssize_t count = 1;
        for (ssize_t left = (ssize_t)bytes_unread(worker->lines); left > 0 && count > 0; left -= count)
            count = queue_read(&worker->records, worker->lines);
        take_records(pool, worker);
    }
}

void pool_close(Pool *pool)
{
    for (Worker *worker = pool->workers; worker; worker = worker->next)
        retire(pool, worker);
    free_gone_workers(pool);
}

void pool_end_job(Front *front)
{
    sink_add(&front->records, text_of("\n"));
    sink_flush(&front->records, front->cancellation);
}

bool await_request(Front *front, int input)
{
    SCOPED_LOOP loop = NEW_LOOP;
    short readable = 0;
    short cancelled = 0;
    loop_wake_at(&loop, 0);
    for (bool is_first = true;; is_first = false) {
        loop_watch(&loop, input, POLLIN, &readable);
        loop_watch(&loop, front->cancellation, POLLIN, &cancelled);
        if (!loop_wait(&loop))
            return false;
        if (readable || cancelled)
            return true;
        if (is_first)
            front_use_idle_time(front);
    }
}
