/*
 * A command of a session, from its start to its last record. It has a result; if anything of it goes on after that, it
 * is a job and has that record too. An interpreter is one command for as long as it lives, with a result for each cell.
 */
#pragma once

#include "session/live/attend.h"
#include "session/live/invocation.h"
#include "session/live/pressure.h"

/* Start with NEW_LIVE_COMMAND. It must not move. */
typedef struct {
    Attendance attendance;
    Invocation invocation;
    Use *use; /* which it owns; NULL unless it lives */
    Pressure pressure;
    Sink nowhere;
    bool has_lost_variables; /* and no result has said so yet */
    bool has_failed_cell;    /* the latest */
} LiveCommand;

#define NEW_LIVE_COMMAND(link) ((LiveCommand){NEW_ATTENDANCE(link), NO_INVOCATION, .nowhere = {-1}})

/* Takes the use over, and returns the exit status when the result is written. `is_cell` keeps the interpreter. */
int command_run_call(LiveCommand *command, Use *use, bool is_cell);
/* Whether that result has started a job. */
bool command_has_job(const LiveCommand *command);
/* After the client has left: attends the job to its end, if there is one. An interpreter lives on. */
void command_go_on(LiveCommand *command);
/* Attends a living interpreter until the link has a call or is ending. */
void command_await_call(LiveCommand *command);
