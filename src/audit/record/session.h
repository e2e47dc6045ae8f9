/* The records that describe a session and its jobs. The record of a job's end is in record.h. */
#pragma once

#include "base/text.h"
#include "policy/host.h"

#include <sys/types.h>

/* Parts that do not apply are zero. */
typedef struct {
    const char *name;
    const char *action;
    pid_t server;
    const char *release;
    const char *warning;
    const char *profile; /* with this come the rest, up to the ports */
    const char *isolation;
    const char *workspace;
    const char *sandbox;
    const char *folder;
    double started;
    double idle_seconds;
    unsigned commands;
    unsigned jobs;
    const PortPair *ports;
    size_t port_count;
} SessionReport;

Text session_record(Arena *arena, const SessionReport *report);

/* For a job that has no record of its own: it is running, or with a `message` it was lost. */
Text brief_job_record(Arena *arena, const char *request_id, const char *session, const char *job, Text command,
                      const char *message);
