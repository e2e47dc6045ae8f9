/* What a sandbox holds, and the ways in which it is copied or ends. Only a drop destroys an only copy. */
#pragma once

#include "store/selection.h"

typedef struct {
    FileChanges pending;
    size_t applies;  /* that can be undone */
    size_t replaced; /* files of the workspace that those have replaced or deleted */
    bool has_kept;   /* versions that had to give way */
    bool has_system; /* a layer over an image */
} SandboxContents;

bool sandbox_contents(Sandbox *sandbox, SandboxContents *contents, Error *error);
/* "3 unapplied changes, and the means to undo 1 apply"; NULL if it holds nothing. */
const char *describe_contents(Arena *arena, const SandboxContents *contents);
uint64_t sandbox_bytes(const Sandbox *sandbox);
/* Seconds since 1970. */
double sandbox_last_use(const Sandbox *sandbox);

/* Leaves only its folder, which the front removes. */
bool sandbox_empty(Sandbox *sandbox, Error *error);
/* The same, unless an interrupted apply cannot be reverted and it is not forced. */
bool sandbox_drop(Sandbox *sandbox, bool is_forced, SandboxContents *dropped, Error *error);
/* The workspace shows through again at those paths. */
bool sandbox_drop_changes(Sandbox *sandbox, const Selection *selection, FileChanges *dropped, Error *error);
/* Drops the changes, /tmp and the home, and empties the sandbox unless it holds the workspace's old versions. */
bool sandbox_drop_work(Sandbox *sandbox, bool *is_emptied, Error *error);
/* Fills the folder of the sandbox `name`, which the front has made and locked. */
bool sandbox_fork(Sandbox *sandbox, const char *state, const char *name, Error *error);
const char *workspace_of_fork(const Sandbox *sandbox, const char *state, const char *name);
