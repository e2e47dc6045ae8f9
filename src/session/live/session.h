/*
 * A session's jail: built once, as for any run, and taken apart when the session ends.
 *
 *   client ---- server ---- gate ---- init ---- a reaper for each command; see jail/spawner.h
 *      '          '- relay
 *      '--------- worker    one for each command or job that runs, with its own checker
 *
 * The server keeps what outlasts a command: the jail, the shell's state and the jobs' logs. A worker is a fork of it.
 */
#pragma once

#include "session/live/shell.h"
#include "session/live/workspace.h"
#include "session/state.h"

/* It must not move. */
typedef struct {
    RunOptions options;
    Front front;
    Arena arena;
    Request request;
    Run *run; /* has the jail, its plan and its storage */
    LiveWorkspace workspace;
    ShellState first; /* as the jail's environment makes it */
    const char *drivers[LANGUAGE_UNKNOWN];
} Session;

/* Whether or not this succeeds, end with session_conclude. `reason` is that of a failure. */
bool session_build(Session *session, const RunOptions *options, int cancellation, Reason *reason, Error *error);
/* Kills all in the jail, sweeps, and settles the sandbox. It fails if the user must look into something. */
bool session_conclude(Session *session, StringList *warnings, Error *error);

/* The folder with links followed, as the payload would find it; or NULL. */
const char *session_find_folder(const Session *session, Arena *arena, const char *folder);
/* Between a path as the payload has it, and as the rules and the records do. They differ without namespaces. */
const char *session_planned_path(const Session *session, Arena *arena, const char *path);
