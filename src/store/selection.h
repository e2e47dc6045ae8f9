/* Which of a sandbox's changes a command is about, and which of those an apply would skip. */
#pragma once

#include "store/sandbox.h"

typedef struct {
    StringList paths;    /* from the workspace; with none, all */
    Map ignored;         /* paths to leave out */
    StringList policies; /* where jailexec finds its policy, and the links on the way: no apply changes them */
    bool includes_hooks;
    bool is_forced;
} Selection;

bool is_within_selection(const Selection *selection, const char *path);
void mark_folders_above(Arena *arena, Map *marked, const char *path);
/* The pending changes at or below the paths, with the folders that they need. */
bool sandbox_select(Sandbox *sandbox, const Selection *selection, Changes *selected, Error *error);

/*
 * What applying them would do to the workspace as it is now. That takes in the folders that it lacks for them, and if
 * the selection is forced, whatever else lies in a folder that is to go.
 */
FileChanges changes_to_workspace(Sandbox *sandbox, const Selection *selection, Changes selected);
/* Maps the path of each of those that an apply would skip to the reason, which may be "". */
bool sandbox_hold(Sandbox *sandbox, const Selection *selection, Changes selected, FileChanges effects, Map *held,
                  Error *error);
