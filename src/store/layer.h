/* What the role "files" does to a run's layer: before the run, in a sandbox or a private copy, and after it. */
#pragma once

#include "model/plan.h"
#include "store/copy.h"
#include "store/files.h"

typedef enum {
    LAYER_ATTACH,      /* to a scratch space that is no sandbox's. A sandbox's role is attached when it opens that */
    LAYER_PREPARE,     /* in a sandbox */
    LAYER_UPDATE_COPY, /* the code is ERROR_TOO_LARGE past the limit */
    LAYER_BEGIN,
    LAYER_LIST,  /* outside a sandbox */
    LAYER_MERGE, /* in one */
} LayerStep;

typedef struct {
    LayerStep step;
    const char *workspace; /* to attach and to begin */
    const char *scratch;   /* to attach: the folder, or else `descriptor` */
    int descriptor;
    HostIdentity owner;   /* to prepare and to copy */
    uint64_t bytes;       /* the limit; to merge, what the sandbox holds */
    StringList secrets;   /* to prepare: the names of the run's */
    StringList left_out;  /* of the copy, from the workspace: to copy our own folders, and to begin the masks */
    StringList protected; /* to begin: the paths whose changes are never applied */
    StringList guarded;   /* the same, by --guard, with all that they lead to */
    /* The results. */
    bool was_fresh; /* no run had had a layer in the sandbox */
    FileChanges changes;
    StringList warnings;
} LayerCall;

bool layer_call(Files *files, Arena *arena, LayerCall *call, Error *error);
