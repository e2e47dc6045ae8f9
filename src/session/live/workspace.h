/*
 * Keeps a session's copy-on-write workspace in step with the host's. While the host changes nothing, a command costs
 * one poll.
 */
#pragma once

#include "session/state.h"
#include "store/follower.h"

/* Zero-initialise it. */
typedef struct {
    Run *run; /* NULL if there is nothing to follow */
    Files follower;
    int inotify;
    bool is_partial;   /* some folder has no watch */
    bool compares_all; /* at the next refresh, as events may have been lost */
    Arena arena;
    StringList unseen; /* where the host's change is hidden by the session's own, or by a folder that is in use */
    bool looks_again;  /* at those, before the next command */
} LiveWorkspace;

/* Once the jail is built. From here on, "jailexec sandbox" works beside the session. */
bool workspace_open(LiveWorkspace *workspace, Run *run, const char *session, Error *error);
/* Before a command: brings in the host's changes, and warns of those that the command will not see. */
void workspace_refresh(LiveWorkspace *workspace, Arena *arena, StringList *warnings);
/* The same between two commands. The warnings wait for the next. */
void workspace_refresh_early(LiveWorkspace *workspace);
/* After a command, with the files that it has changed. */
void workspace_note_changes(LiveWorkspace *workspace, FileChanges changes);
/* Before the sandbox is settled. It waits for a command that works beside the session. */
void workspace_close(LiveWorkspace *workspace, Run *run, StringList *warnings);
