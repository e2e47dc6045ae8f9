/*
 * Which secrets need no mask, because git has them. A mask would break "git add -A", and hide nothing that the history
 * does not show. A payload can write the index, but cannot put there the id of a content that it has never seen.
 */
#pragma once

#include "store/git/layout.h"

typedef struct {
    Arena *arena;
    Arena *cache; /* for the indexes, which can be large */
    const char *state;
    Map indexes;       /* by work tree */
    size_t bytes_read; /* or searched; past a limit nothing more counts as tracked */
} Tracker;

typedef struct {
    StringList known;    /* files whose content git or an earlier payload has */
    const char *changed; /* one of the others that git tracks, or NULL */
} Tracked;

/* For a file, or for all that lies in a folder. */
Tracked find_tracked(Tracker *tracker, const char *work_tree, const char *path);
