#include "session/live/workers.h"

#include "base/fd.h"
#include "base/process.h"
#include "session/live/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define SPARE_SECONDS 5
#define WORKER_PATIENCE 10

static void close_channels(WorkerProcess *worker)
{
    fd_close(&worker->orders.socket);
    fd_close(&worker->news.socket);
}

static WorkerProcess *start_worker(Workers *workers, Language interpreter, Error *error)
{
    SCOPED_FD news = -1;
    SCOPED_FD theirs = -1;
    int orders = -1;
    pid_t process = channel_pair(&news, &theirs) ? fork_connected(&orders) : -1;
    if (process == 0) {
        fd_close(&news);
        for (WorkerProcess *other = workers->first; other; other = other->next)
            close_channels(other);
        workers->forget(workers->context);
        worker_serve(workers->session, interpreter, orders, theirs);
    }
    if (process < 0) {
        error_set_errno(error, "cannot start a worker for the command");
        return NULL;
    }
    WorkerProcess *worker = memory_or_exit(malloc(sizeof *worker));
    *worker = (WorkerProcess){workers->first,
                              process,
                              {orders, 0, WORKER_PATIENCE},
                              {fd_take(&news), SIZE_MAX / 4, WORKER_PATIENCE},
                              .interpreter = interpreter};
    return workers->first = worker;
}

WorkerProcess *workers_find(Workers *workers, Language interpreter, Error *error)
{
    WorkerProcess *idle = NULL;
    unsigned count = 0;
    for (WorkerProcess *worker = workers->first; worker; worker = worker->next, count++) {
        if (worker->interpreter != interpreter || worker->orders.socket < 0)
            continue;
        /* A job has no timeout, so a cell that waited for it might wait for ever. */
        if (worker->job && interpreter != LANGUAGE_BASH) {
            error_set(error, "the interpreter still runs an earlier cell, as the job %s; wait for its end, or stop it",
                      worker->job->id);
            return NULL;
        }
        if (worker->is_busy && interpreter != LANGUAGE_BASH) {
            (void)fail_as(error, ERROR_BUSY, "the interpreter is busy");
            return NULL;
        }
        if (!worker->is_busy && (!idle || worker->idle_since > idle->idle_since))
            idle = worker;
    }
    if (idle || count < COMMANDS_MAX)
        return idle ? idle : start_worker(workers, interpreter, error);
    error_set(error, "the session has %d commands and jobs, which is the limit; 'jailexec session kill' ends a job",
              COMMANDS_MAX);
    return NULL;
}

void workers_remove(Workers *workers, WorkerProcess *worker)
{
    WorkerProcess **place = &workers->first;
    while (*place != worker)
        place = &(*place)->next;
    *place = worker->next;
    /* It is our child, so this cannot fail. */
    (void)kill(worker->process, SIGKILL);
    (void)await_child(worker->process);
    close_channels(worker);
    free(worker);
}

static bool is_spare(const WorkerProcess *worker)
{
    return !worker->is_busy && worker->interpreter == LANGUAGE_BASH && worker->orders.socket >= 0;
}

double workers_trim(Workers *workers)
{
    const WorkerProcess *latest = NULL;
    double next = INFINITY;
    for (const WorkerProcess *worker = workers->first; worker; worker = worker->next)
        latest = is_spare(worker) && (!latest || worker->idle_since > latest->idle_since) ? worker : latest;
    for (WorkerProcess *worker = workers->first; worker; worker = worker->next) {
        if (!is_spare(worker) || worker == latest)
            continue;
        if (monotonic_now() >= worker->idle_since + SPARE_SECONDS)
            fd_close(&worker->orders.socket);
        else
            next = fmin(next, worker->idle_since + SPARE_SECONDS);
    }
    return next;
}
