/*
 * Named sandboxes. Each is a folder STATE/sandboxes/NAME:
 *
 *   about      the layout's version, the kind of layer, the start of an unsettled run, the workspace; a line each
 *   bases      the layer's bases: path, NUL, fingerprint, NUL
 *   conflicts  paths that the host changed under a run that is not yet settled, each ending in NUL
 *   protected  paths that were masked or read-only in a run, each ending in NUL
 *   scratch/   the layer, /tmp and the home
 *   input/     the workspace of a task
 *   undo/N/    the journal of the Nth apply, and what it replaced
 *   applying/  the same, of an apply or an undo that is under way
 */
#pragma once

#include "workspace/layer.h"

enum { SANDBOX_NAME_MAX = 100 };

typedef struct {
    const char *name;
    const char *path;
    const char *workspace; /* "" if it has none */
    int folder;            /* locked */
    struct timespec run_start;
    Layer layer;
} Sandbox;

#define SANDBOX_CLOSED ((Sandbox){.folder = -1, .layer = {.upper = -1, .workspace = -1}})

bool sandbox_name_is_valid(const char *name, Error *error);
StringList sandbox_names(Arena *arena, const char *state);

/*
 * Waits for its turn, unless `cancellation` (or -1) becomes readable, and mends what an interrupted command left.
 * With a `workspace` the sandbox is created if need be, and must be of that workspace. End with sandbox_close.
 */
bool sandbox_open(Arena *arena, const char *state, const char *name, const char *workspace, int cancellation,
                  Sandbox *sandbox, Error *error);
/* A workspace that the sandbox holds itself, and that comes and goes with it. */
const char *sandbox_own_workspace(Arena *arena, const char *state, const char *name);
/* Opens one whose lock another process has lent, and mends nothing: a run is under way in it. */
bool sandbox_join(Arena *arena, const char *state, const char *name, int lent, Sandbox *sandbox, Error *error);
/* Reads what `about` says, without waiting. */
bool sandbox_peek(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error);
void sandbox_close(Sandbox *sandbox);

/* Does ahead of time what the next run would have to, unless the sandbox is in use. */
void sandbox_tidy(const char *state, const char *name);
bool sandbox_begin_run(Sandbox *sandbox, const HostIdentity *owner, Error *error);
/* Paths that the host changed under a run, for whoever ends the last one. */
bool sandbox_note_conflicts(const Sandbox *sandbox, StringList paths);
/* Paths from the workspace that no apply may change. */
bool sandbox_protected(const Sandbox *sandbox, StringList *paths, Error *error);
bool sandbox_protect(const Sandbox *sandbox, StringList paths, Error *error);
/* Call when the jail is gone. */
bool sandbox_end_run(Sandbox *sandbox, Error *error);
bool sandbox_save(Sandbox *sandbox, Error *error);
/* Works without the workspace too, unless an apply to it was interrupted. */
bool sandbox_drop(Arena *arena, const char *state, const char *name, Error *error);
/* Drops it only if it is not in use, and was last used before then. */
bool sandbox_drop_unused(Arena *arena, const char *state, const char *name, double since, bool *is_dropped,
                         Error *error);
bool sandbox_remove(Sandbox *sandbox, Error *error);
