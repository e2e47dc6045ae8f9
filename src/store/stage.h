/* Makes a step's version in the workspace, under a temporary name, with the right owner, links and time. */
#pragma once

#include "store/entry.h"
#include "store/journal.h"

typedef struct {
    Journal *journal;
    Side side;
    LinkMemory links;
    struct timespec *times; /* for each step */
} Stager;

bool stager_begin(Stager *stager, Journal *journal, Side side, Error *error);
/* Leaves it whole at staged_path. Both fail with errno set. */
bool stage_file(Stager *stager, const Step *step, int parent);
/* At the step's own path, and open to its owner for now. */
bool stage_folder(const Stager *stager, const Step *step, int parent);
/* What root makes in a user's folder is that user's. */
bool make_folder_for_owner(int parent, const char *name, mode_t mode);

/* Paths from the workspace. Only what is at the first can be an only copy. */
const char *staged_path(const Journal *journal, const Step *step);
const char *unfinished_path(const Journal *journal, const Step *step);
/* Whether the version that was kept for an undo still is what it was. */
bool is_as_before(const Journal *journal, const Step *step);
