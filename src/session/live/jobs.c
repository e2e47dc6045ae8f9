#include "session/live/jobs.h"

#include "audit/record/session.h"

#include <stdlib.h>
#include <sys/param.h>

#define LOG_BYTES_MAX MIB

enum { ENDED_JOBS_MAX = 32 };

static Job *add_job(Jobs *jobs)
{
    Job **place = &jobs->first;
    while (*place)
        place = &(*place)->next;
    return *place = memory_or_exit(calloc(1, sizeof **place));
}

static void remove_job(Job **place)
{
    Job *job = *place;
    *place = job->next;
    arena_free(&job->arena);
    queue_free(&job->log);
    free(job);
}

Job *jobs_start(Jobs *jobs, const char *request_id, pid_t owner, Text command)
{
    Job *job = add_job(jobs);
    job->id = arena_format(&job->arena, "j%lu", ++jobs->started);
    job->request_id = arena_string(&job->arena, request_id);
    job->owner = owner;
    job->command = (Text){text_copy(&job->arena, command), command.length};
    job->is_running = true;
    return job;
}

Job *jobs_interpreter(Jobs *jobs, Language language)
{
    Job *job = jobs_find(jobs, LANGUAGE_NAMES[language], 0);
    job = job ? job : add_job(jobs);
    job->id = LANGUAGE_NAMES[language];
    job->is_running = true;
    return job;
}

Job *jobs_find(const Jobs *jobs, const char *id, pid_t owner)
{
    Job *found = NULL;
    for (Job *job = jobs->first; job; job = job->next) {
        if (equal(job->id, id))
            return job;
        if (owner && job->owner == owner && equal(job->request_id, id))
            found = job;
    }
    return found;
}

void jobs_end(Jobs *jobs, Job *job, Text record)
{
    job->is_running = false;
    job->end_number = ++jobs->ended;
    job->record = record.length ? (Text){text_copy(&job->arena, record), record.length}
                                : brief_job_record(&job->arena, job->request_id, jobs->session, job->id, job->command,
                                                   "its worker has ended unexpectedly, and the job with it");
    Job **oldest = NULL;
    unsigned ended = 0;
    for (Job **place = &jobs->first; *place; place = &(*place)->next) {
        ended += !(*place)->is_running;
        if (!(*place)->is_running && (!oldest || (*place)->end_number < (*oldest)->end_number))
            oldest = place;
    }
    if (oldest && ended > ENDED_JOBS_MAX)
        remove_job(oldest);
}

unsigned jobs_count_running(const Jobs *jobs)
{
    unsigned count = 0;
    for (const Job *job = jobs->first; job; job = job->next)
        count += job->is_running && job->request_id;
    return count;
}

static Text record_of(const Jobs *jobs, const Job *job, Arena *arena)
{
    return job->is_running ? brief_job_record(arena, job->request_id ? job->request_id : job->id, jobs->session,
                                              job->id, job->request_id ? job->command : text_of(job->id), NULL)
                           : job->record;
}

Text jobs_list(const Jobs *jobs, Arena *arena)
{
    Builder lines = {.arena = arena};
    for (const Job *job = jobs->first; job; job = job->next)
        if (job->request_id || job->record.length)
            builder_add(&lines, job->request_id ? record_of(jobs, job, arena) : job->record);
    return builder_text(&lines);
}

void jobs_free(Jobs *jobs)
{
    while (jobs->first)
        remove_job(&jobs->first);
}

void job_keep_record(Job *job, Text record)
{
    arena_free(&job->arena);
    job->record = (Text){text_copy(&job->arena, record), record.length};
}

void job_add_output(Job *job, Text output)
{
    job->total += output.length;
    queue_add(&job->log, output);
    queue_drop(&job->log, job->log.length - MIN(job->log.length, LOG_BYTES_MAX));
}

JobLog job_read(const Jobs *jobs, Job *job, Arena *arena, LogReading reading)
{
    bool takes_new = reading.takes_new;
    job->taken -= MIN(job->taken, reading.gives_back);
    uint64_t wanted = job->total - (takes_new ? job->taken : 0);
    size_t length = MIN(wanted, job->log.length);
    job->taken = takes_new ? job->total : job->taken;
    return (JobLog){length ? text_after(queue_content(&job->log), job->log.length - length) : text_of(""),
                    wanted - length, job->is_running, record_of(jobs, job, arena)};
}
