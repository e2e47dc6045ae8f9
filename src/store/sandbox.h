/*
 * A named sandbox keeps, for each path that its runs have changed, the base and its own version. Each run writes to an
 * empty layer, which is merged down afterwards, so a run costs what it changes. The folder STATE/sandboxes/NAME holds:
 *
 *   about             the layout's version, the kind of layer and the workspace; a line each
 *   facts             sizes and the like, which can be found again if they are lost
 *   changes.db        each change with the fingerprint of its base, and the steps of each apply
 *   base/             the content of the bases, named by a hash of the path
 *   scratch/changes/  the sandbox's own versions, as an overlay's lower layer
 *   scratch/layer/    the upper layer of a run, or the private copy
 *   scratch/tmp/, scratch/home/
 *   scratch/system/   the upper layer over an image, of all runs with --root
 *   image             the digest and the name of that image
 *   manifest          of the private copy
 *   run/              notes of a run that is not yet merged down
 *   undo/N/           what the Nth apply replaced, and what it put there
 *   kept/             versions that had to give way, and have no other copy
 *   input/            the workspace of a task
 *   reserve           disk space to give up when there is no other
 */
#pragma once

#include "model/image.h"
#include "model/plan.h"
#include "store/changes.h"
#include "store/database.h"

#include <time.h>

#define SANDBOX_SCRATCH "scratch"
#define SANDBOX_TOP SANDBOX_SCRATCH "/" SCRATCH_LAYER
#define SANDBOX_CHANGES SANDBOX_SCRATCH "/" SCRATCH_CHANGES
#define SANDBOX_SYSTEM SANDBOX_SCRATCH "/" SCRATCH_SYSTEM
#define SANDBOX_RUN "run"
#define SANDBOX_KEPT "kept"
#define SANDBOX_INPUT "input"
#define SANDBOX_MANIFEST "manifest"

enum { SANDBOX_NAME_MAX = 100, SANDBOX_LAYOUT = 2 };

/* A touched file holds what the workspace has, and is kept only for its time, by which make goes. */
typedef enum { CHANGE_NONE, CHANGE_PENDING, CHANGE_TOUCHED } ChangeState;
/* Why apply skips a change. HOLD_OPEN, for a file that a living session is writing, is never stored. */
typedef enum { HOLD_NONE, HOLD_UNFINISHED, HOLD_PROTECTED, HOLD_OPEN } Hold;

typedef struct {
    const char *path;
    const char *base; /* a fingerprint; for a touched file, the signature of the workspace's */
    mode_t mode;      /* of the sandbox's own version; 0 for a deletion */
    ChangeState state;
    Hold hold;
    const char *source; /* where that version lies until it is in scratch/changes; else NULL */
} Change;

typedef LIST_OF(Change) Changes;

#define BYTES_UNKNOWN (UINT64_MAX / 4)

/* The sizes may be too high, but never too low. */
typedef struct {
    uint64_t disk_limit; /* of the last run */
    uint64_t allowance;  /* that limit, or more where the sandbox was over it already */
    uint64_t total_bytes;
    uint64_t changes_bytes;
    uint64_t base_bytes;
    const char *workspace_identity; /* by which it is known again after a rename */
    StringList secrets;             /* the names that --secret gave its runs */
} SandboxFacts;

typedef struct {
    Arena *arena;
    const char *name;
    const char *path;
    const char *workspace; /* "" if it has none */
    int layout;
    bool is_copy;
    Subtree own;  /* its folder, whose descriptor holds the lock */
    Subtree host; /* the workspace */
    Database database;
    SandboxFacts facts;
    struct timespec run_start;
    uint64_t noted_bytes; /* copied into run/ by this process */
    /* Set if what an earlier command left could not be put in order, as on a full disk. It can still be read. */
    const char *trouble;
    Changes unsaved;     /* then, the last run's changes; or those of a session that lives */
    int mark;            /* see mark.h; or -1 */
    const char *session; /* in the front: the one that has the lock, and that we work beside; or NULL */
    bool is_live;        /* a session has the layer; see live.h */
} Sandbox;

#define SANDBOX_CLOSED ((Sandbox){.own = {.root = -1}, .host = {.root = -1}, .mark = -1})
#define SCOPED_SANDBOX __attribute__((cleanup(sandbox_close))) Sandbox

typedef struct {
    const char *state;
    const char *name;
    const char *workspace; /* if set, the sandbox must be of that workspace, and is created if need be */
    const char *moved_to;  /* if set, where the workspace is, should it have left its place */
    int cancellation;      /* or -1 */
    double patience;       /* how long to wait while another command has the sandbox */
    bool joins_session;    /* it can work beside a session that has the sandbox; else the code is ERROR_IN_SESSION */
} SandboxRequest;

bool sandbox_name_is_valid(const char *name, Error *error);
StringList sandbox_names(Arena *arena, const char *state);
/* A workspace that the sandbox holds itself, and that comes and goes with it. */
const char *sandbox_own_workspace(Arena *arena, const char *state, const char *name);

/* What the front, which holds the lock, tells the role "files" of a sandbox. */
typedef struct {
    const char *state;
    const char *name;
    const char *workspace;
    bool is_new;
    bool has_moved;
    bool mends; /* what an interrupted command left; not while others are in the sandbox */
    bool has_session;
} SandboxEntry;

/* In the role. End this and the next two with sandbox_close, whether or not they succeed. */
bool sandbox_enter(Arena *arena, const SandboxEntry *entry, Sandbox *sandbox, Error *error);
/* Takes the lock, making the folder if the request has a workspace. The code is ERROR_BUSY if the patience ran out. */
bool sandbox_lock(Arena *arena, const SandboxRequest *request, Sandbox *sandbox, Error *error);
/* Opens one that is in use, and mends nothing. `lent` is its lock, or -1 to do without. */
bool sandbox_join(Arena *arena, const char *state, const char *name, int lent, Sandbox *sandbox, Error *error);
/* Only names it, and opens nothing. */
bool sandbox_locate(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error);
/* Reads what `about` says, without waiting. */
bool sandbox_peek(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error);
void sandbox_close(Sandbox *sandbox);
/* The code is ERROR_ABSENT if there is no such sandbox. */
bool sandbox_read_about(Sandbox *sandbox, Error *error);
/* Takes the workspace's new place if it has been renamed. Fails if the request names another workspace. */
bool sandbox_follow_workspace(Sandbox *sandbox, const SandboxRequest *request, bool *has_moved, Error *error);
void sandbox_open_workspace(Sandbox *sandbox);

/* Whether it can be changed. */
bool sandbox_is_sound(const Sandbox *sandbox, Error *error);
/* Whether no apply is half done. Else the workspace cannot be compared with a run's layer. */
bool sandbox_is_whole(Sandbox *sandbox, Error *error);
bool sandbox_has_workspace(const Sandbox *sandbox, Error *error);
/* The top of the work tree that the workspace lies in, or else the workspace. */
const char *sandbox_repository_top(const Sandbox *sandbox);
bool sandbox_write_about(const Sandbox *sandbox, Error *error);
/* Notes that it has been used, which "log prune" goes by. */
bool sandbox_mark_used(const Sandbox *sandbox, Error *error);
/* Sets the error from errno. */
bool sandbox_fail(const Sandbox *sandbox, Error *error);
