/*
 * Puts inotify watches on what a look at files depends on, each before the look, so that a session need not look again
 * until the kernel tells of a change. The session's server owns the inotify descriptor, and reads it.
 */
#pragma once

#include "base/codec.h"
#include "base/map.h"

typedef LIST_OF(int) WatchList;

/* Which events matter. */
typedef struct {
    StringList names;   /* those about an entry of this name, in any watched folder */
    WatchList listings; /* all in these folders */
    WatchList files;    /* all on these files */
    bool is_incomplete; /* a watch could not be set, so silence proves nothing */
} LookWatches;

/* Set the first three. */
typedef struct {
    Arena *arena;
    int inotify;
    StringList roots; /* in these, each folder above a path is watched too */
    LookWatches watches;
    StringList files; /* the plain files in the roots that are watched */
    Map paths;
    Map folders;
    Map names;
} LookWatcher;

/* For what lies at the path, or comes to lie there, and for its content. */
void watch_path(LookWatcher *watcher, const char *path);
/* For the names in a folder. */
void watch_listing(LookWatcher *watcher, const char *folder);

void code_look_watches(Codec *codec, LookWatches *watches);
