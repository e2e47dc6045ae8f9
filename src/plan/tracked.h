/*
 * Which secrets need no mask, because git has them. A mask would break "git add -A", and hide nothing that the history
 * does not show. A payload can write the index, but cannot put there the id of a content that it has never seen.
 */
#pragma once

#include "store/files.h"

/* The role "files" reads the indexes. It is started by the first question. End with files_stop. */
typedef struct {
    Arena *arena;
    StringList folders; /* that the jail shows */
    const char *state;
    Files files;
    bool has_failed; /* from then on nothing counts as tracked */
    Error error;
} Tracker;

typedef struct {
    StringList known;    /* files whose content git or an earlier payload has */
    const char *changed; /* one of the others that git tracks, or NULL */
} Tracked;

/* For a file, or for all that lies in a folder. */
Tracked find_tracked(Tracker *tracker, const char *work_tree, const char *path);
