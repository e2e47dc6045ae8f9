/* The server's side of what its workers tell it. */
#include "base/fd.h"
#include "session/live/hub.h"
#include "session/live/upkeep.h"

bool change_shell(Hub *hub, const ShellState *changes)
{
    SCOPED_ARENA arena = {0};
    ShellState merged;
    if (!changes->folder && !changes->entries.count)
        return true;
    if (!shell_with_changes(&arena, &hub->shell, changes, &merged))
        return false;
    arena_free(&hub->shell_arena);
    arena_adopt(&hub->shell_arena, &arena);
    hub->shell = merged;
    fd_close(&hub->shell_file);
    return true;
}

static bool admit_command(Hub *hub, const WorkerProcess *worker, const News *news, Error *error)
{
    const Jail *jail = &hub->session.run->jail;
    SCOPED_FD marks = -1;
    return guards_admit(&hub->guards, worker->process, (Watching)news->number, &marks, error) &&
           jail_send(&jail->init, &(JailOrder){JAIL_ADMIT, news->channels[0], .watching = (Watching)news->number},
                     error) &&
           (channel_send(&jail->gate.channel, code_order,
                         &(Order){ORDER_ADMIT, .channel = news->channels[1], .gates_channel = marks}) ||
            role_lost("gate", error));
}

static void settle(Hub *hub, WorkerProcess *worker, Arena *arena, const News *end)
{
    Settlement settlement = {0};
    if (!change_shell(hub, &end->changes))
        LIST_ADD(arena, &settlement.warnings, SHELL_TOO_LARGE);
    settlement.folder = hub->shell.folder;
    settlement.failure = hub->end == REASON_HOST ? hub->why.message : NULL;
    guards_after(&hub->guards, worker->process, arena, end, &settlement);
    upkeep_after(&hub->session, arena, end, &settlement);
    if (settlement.folder != hub->shell.folder)
        (void)change_shell(hub, &(ShellState){settlement.folder});
    hub->commands += end->request_id != NULL;
    if (end->starts_job && end->request_id) {
        worker->job = jobs_start(&hub->jobs, end->request_id, worker->owner, end->text);
        settlement.job = worker->job->id;
    }
    /* A worker that has gone shows at the next turn. */
    (void)channel_send(&worker->news, code_settlement, &settlement);
}

/* Without a job, the record is of what an interpreter has done between two cells. */
static void end_job(Hub *hub, WorkerProcess *worker, pid_t owner, Text record)
{
    Job *job = worker->job;
    worker->job = NULL;
    if (job)
        jobs_end(&hub->jobs, job, record);
    else
        job_keep_record(jobs_interpreter(&hub->jobs, worker->interpreter), record);
    clients_send_record(hub, owner, job ? job->record : record, false);
}

/* Returns false if the session cannot go on. */
static bool take_news(Hub *hub, WorkerProcess *worker, Arena *arena, const News *news, Error *error)
{
    switch (news->kind) {
    case NEWS_ADMIT:
        return admit_command(hub, worker, news, error);
    case NEWS_NETWORK:
        return network_admit(&hub->network, news->channels[0], news->channels[1], error);
    case NEWS_KILL:
        return jail_send(&hub->session.run->jail.init, &(JailOrder){JAIL_KILL, .number = news->number}, error);
    case NEWS_END:
        settle(hub, worker, arena, news);
        break;
    case NEWS_OUTPUT:
        job_add_output(worker->job ? worker->job : jobs_interpreter(&hub->jobs, worker->interpreter), news->text);
        break;
    case NEWS_RECORD:
        clients_send_record(hub, news->owner, news->text, true);
        break;
    case NEWS_JOB_DONE:
        end_job(hub, worker, news->owner, news->text);
        break;
    case NEWS_IDLE:
        upkeep_put_back(&hub->session, news->unsaid);
        worker->is_busy = false;
        worker->idle_since = monotonic_now();
        break;
    }
    return true;
}

void news_lose_worker(Hub *hub, WorkerProcess *worker)
{
    if (worker->job)
        end_job(hub, worker, worker->owner, (Text){0});
    hub->has_lost[worker->interpreter] = worker->interpreter != LANGUAGE_BASH;
    workers_remove(&hub->workers, worker);
}

void news_serve(Hub *hub)
{
    for (WorkerProcess *worker = hub->workers.first, *next = NULL; worker; worker = next) {
        SCOPED_ARENA arena = {0};
        News news = {.channels = {-1, -1}};
        Error error;
        next = worker->next;
        if (!worker->has_news)
            continue;
        if (!channel_receive(&worker->news, &arena, code_news, &news)) {
            news_lose_worker(hub, worker);
            continue;
        }
        if (!take_news(hub, worker, &arena, &news, &error))
            hub_end(hub, REASON_HOST, error.message);
        fd_close(&news.channels[0]);
        fd_close(&news.channels[1]);
    }
}
