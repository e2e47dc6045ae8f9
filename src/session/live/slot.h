/*
 * One command's part of a session's jail: a reaper, a thread of the gate, and the streams. To the code that watches a
 * command it looks like a jail of its own.
 */
#pragma once

#include "session/live/link.h"
#include "session/live/session.h"

typedef struct {
    Jail jail; /* its root, its scratch space and its cgroup are the session's, and only borrowed */
    Watching watching;
    int reaper;   /* its id in the jail; 0 until it is ready */
    int pipes[3]; /* paths to the streams, by which they can be opened again; only for an interpreter */
} Slot;

#define NO_SLOT ((Slot){JAIL_CLOSED, .pipes = {-1, -1, -1}})

/* Asks for one ahead of its command. A failure shows in slot_take. */
void slot_prepare(Slot *slot, const Session *session, const Link *link, Watching watching);
/* Waits for the one that was prepared, or for a new one if that does not fit or has been killed. */
bool slot_take(Slot *slot, const Session *session, const Link *link, Watching watching, Error *error);
/* With NO_PIPES, the command gets a terminal. It waits until the gate is told to begin. */
bool slot_run(Slot *slot, Command command, Piping piping, Error *error);

/* An interpreter's streams serve many cells, though each cell's input has an end and its reader may leave. */
bool slot_keep_streams(Slot *slot, Error *error);
bool slot_renew_streams(Slot *slot, Error *error);

/* Returns when no process of the command is left, or false if that takes too long. */
bool slot_kill(Slot *slot, const Link *link);
void slot_close(Slot *slot);
