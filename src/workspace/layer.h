/*
 * A copy-on-write layer over a workspace, with the base of each entry: the fingerprint that the workspace had there
 * when the payload first touched it. An entry that still equals its base is none of the payload's doing, however the
 * workspace has changed since; a workspace that no longer equals the base is in conflict.
 */
#pragma once

#include "base/map.h"
#include "jail/plan.h"
#include "workspace/changes.h"

#include <time.h>

/* A base that nothing equals. */
#define CHANGED_MEANWHILE "?"

typedef struct {
    Arena *arena;
    int upper; /* -1 until the layer exists */
    int workspace;
    bool is_copy;
    bool is_kept; /* between runs, with its bases */
    Map bases;
    StringList based; /* every path that has had a base */
} Layer;

void layer_close(Layer *layer);
/* NULL takes the base away. */
void layer_set_base(Layer *layer, const char *path, const char *fingerprint);

/* The changes that are the payload's. */
bool layer_pending(Layer *layer, FileChanges *pending, Error *error);
/* Before a run: lets the workspace show through where only it has changed. */
bool layer_refresh(Layer *layer, Error *error);
/* After a run that began at `start`: gives a base to all that it touched. */
bool layer_settle(Layer *layer, struct timespec start, Error *error);

/* copy.c. Fills the empty layer with a copy of the workspace, less the paths in `left_out`. Past `limit`, errno is
 * EFBIG. */
bool layer_fill(Layer *layer, StringList left_out, const HostIdentity *owner, uint64_t limit, Error *error);
