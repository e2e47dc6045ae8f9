/*
 * The private copy: copy-on-write where overlayfs cannot serve. Before each run it is brought up to date with the
 * workspace and a sandbox's earlier changes. A manifest says what it then held, and so what the run has changed.
 */
#pragma once

#include "base/error.h"
#include "store/changes.h"

#include <stdint.h>

typedef struct {
    const char *path;
    const char *origin;    /* the signature of what it is a copy of */
    const char *signature; /* its own; NULL once it has been taken out */
} ManifestEntry;

typedef struct {
    LIST_OF(ManifestEntry) entries; /* a folder comes before its content */
} Manifest;

typedef struct {
    Layers layers;
    Map replaced;        /* the paths that the earlier changes have deleted, or made something other than a folder */
    StringList left_out; /* of the workspace */
    uid_t uid;           /* for root: whose the files are to be */
    gid_t gid;
    uint64_t limit; /* of what comes from the workspace */
} CopyRequest;

/* `manifest` is that of the last run, or empty. Past the limit, the code is ERROR_TOO_LARGE. */
bool copy_update(Arena *arena, const CopyRequest *request, Manifest *manifest, Error *error);
/* What is taken out is no deletion. */
bool copy_take_out(const Layers *layers, const char *path, Manifest *manifest);
/* Fails as overlay_changes does. */
bool copy_changes(Arena *arena, const Layers *layers, const Manifest *manifest, RunChanges *found);

bool manifest_read(Arena *arena, int folder, const char *name, Manifest *manifest);
bool manifest_write(int folder, const char *name, const Manifest *manifest);
