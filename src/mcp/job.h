/* A worker's job: it turns one tool call into a request, and sends it down the path that every request takes. */
#pragma once

#include "mcp/call.h"
#include "session/front.h"

/* In the server: the job's line, without a newline. `borrows` is what sharing_enter has returned. */
Text job_line(Arena *arena, const Call *call, bool borrows);
/* In a worker: waits for one job, and does it. `options` are the front's. Returns the exit status. */
int run_job(Front *front, RunOptions *options, const Tools *tools, int lines, int control);
/* The same for one job after another, each in a session, until the server has no more or one is cancelled. */
int run_session_jobs(Front *front, RunOptions *options, const Tools *tools, int lines, int control);
