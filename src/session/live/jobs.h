/* A session's jobs: commands that have had their result and go on, and the last few that have ended. */
#pragma once

#include "session/live/client.h"

typedef struct Job {
    struct Job *next;
    Arena arena;
    const char *id;
    const char *request_id; /* NULL for an interpreter, which is no job but has a log */
    pid_t owner;
    Text command;
    bool is_running;
    Text record; /* once it has ended */
    unsigned long end_number;
    Queue log;
    uint64_t total; /* of its output */
    uint64_t taken;
} Job;

/* Zero-initialise it, but for the name. */
typedef struct {
    const char *session;
    Job *first; /* the oldest */
    unsigned long started;
    unsigned long ended;
} Jobs;

Job *jobs_start(Jobs *jobs, const char *request_id, pid_t owner, Text command);
/* The one that has the log of what that interpreter prints between cells. */
Job *jobs_interpreter(Jobs *jobs, Language language);
/* By its id; or, with an `owner`, else the latest that came of that request. May give NULL. */
Job *jobs_find(const Jobs *jobs, const char *id, pid_t owner);
/* With an empty record, the job was lost. This may drop another that has ended. */
void jobs_end(Jobs *jobs, Job *job, Text record);
unsigned jobs_count_running(const Jobs *jobs);
Text jobs_list(const Jobs *jobs, Arena *arena);
void jobs_free(Jobs *jobs);

/* For an interpreter's, which keeps the latest. */
void job_keep_record(Job *job, Text record);
void job_add_output(Job *job, Text output);
/* What it gives is valid until the job next changes. */
JobLog job_read(const Jobs *jobs, Job *job, Arena *arena, LogReading reading);
