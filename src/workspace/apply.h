/*
 * Apply and undo. Before the workspace is touched, a journal and all that will be replaced are on disk. Undoing an
 * apply, and recovering from one that was cut short, are the same act: making each path of the journal what it was.
 */
#pragma once

#include "workspace/sandbox.h"

typedef struct {
    FileChanges changes; /* made to the workspace */
    StringList skipped;  /* a sentence each */
} Applied;

/* `paths` is relative to the workspace; if empty, all is applied. After a failure the workspace is as it was. */
bool sandbox_apply(Sandbox *sandbox, StringList paths, bool includes_hooks, Applied *applied, Error *error);
/* Takes back the latest apply that is not yet undone. */
bool sandbox_undo(Sandbox *sandbox, Applied *undone, Error *error);
bool is_interrupted(const Sandbox *sandbox);
bool finish_interrupted(Sandbox *sandbox, Error *error);

/* The pending changes at or below `paths`, with the folders that they need. */
bool sandbox_select(Sandbox *sandbox, StringList paths, FileChanges *selected, Error *error);
/* Maps the path of each change that an apply would skip to the reason, as guard_hold does. */
bool sandbox_hold(Sandbox *sandbox, FileChanges selected, bool includes_hooks, Map *held, Error *error);
