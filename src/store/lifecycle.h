/* What a sandbox holds, and the ways in which it is copied or ends. Only a drop destroys an only copy. */
#pragma once

#include "store/selection.h"

typedef struct {
    FileChanges pending;
    size_t applies;  /* that can be undone */
    size_t replaced; /* files of the workspace that those have replaced or deleted */
    bool has_kept;   /* versions that had to give way */
} SandboxContents;

bool sandbox_contents(Sandbox *sandbox, SandboxContents *contents, Error *error);
/* "3 unapplied changes, and the means to undo 1 apply"; NULL if it holds nothing. */
const char *describe_contents(Arena *arena, const SandboxContents *contents);
uint64_t sandbox_bytes(const Sandbox *sandbox);
/* Seconds since 1970. */
double sandbox_last_use(const Sandbox *sandbox);

bool sandbox_remove(Sandbox *sandbox, Error *error);
/* Works without the workspace too. An interrupted apply that cannot be reverted stops it, unless it is forced. */
bool sandbox_drop(Arena *arena, const SandboxRequest *request, bool is_forced, Sandbox *sandbox,
                  SandboxContents *dropped, Error *error);
/* The workspace shows through again at those paths. */
bool sandbox_drop_changes(Sandbox *sandbox, const Selection *selection, FileChanges *dropped, Error *error);
/* Drops the changes, /tmp and the home, and the whole sandbox unless it holds the workspace's old versions. */
bool sandbox_drop_work(Sandbox *sandbox, Error *error);

/* The copy has the changes, /tmp and the home, but nothing to undo. */
bool sandbox_fork(Sandbox *sandbox, const char *state, const char *name, Error *error);
