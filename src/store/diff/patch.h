/* A sandbox's changes as git writes them, or counted. Binary files go as text, which "git apply" takes too. */
#pragma once

#include "store/diff/edits.h"
#include "store/diff/output.h"
#include "store/sandbox.h"

typedef struct {
    Sandbox *sandbox;
    PatchOutput *output;
    const char *prefix; /* the way from the top of the repository to the workspace, or "" */
    bool only_counts;
    EditFinder *finder;
    Window *files;
    uint64_t totals[3]; /* of files, and of deleted and added lines */
} Patch;

Patch patch_begin(Sandbox *sandbox, PatchOutput *output, bool only_counts);
/* Adds nothing for folders and special files, which git does not know. */
bool patch_add(Patch *patch, const Change *change, Error *error);
void patch_end(const Patch *patch);
