/*
 * A sandbox's changes. They are altered in two steps, so that a kill at any point loses nothing: a transaction notes
 * what is to be, and then scratch/changes is made to agree, which the next command finishes if need be.
 */
#pragma once

#include "store/sandbox.h"

/* Its state is CHANGE_NONE if there is none. A failure shows at the next commit or check. */
Change store_find(Sandbox *sandbox, const char *path);
/* Each folder comes before its content, and each has its source. */
bool store_list(Sandbox *sandbox, ChangeState state, Changes *changes, Error *error);
/* The same for the pending ones, from their bases to the sandbox's versions. */
FileChanges as_file_changes(Arena *arena, Changes changes);

/* Within a transaction. With CHANGE_NONE the workspace shows through again; a folder that must stay gets that mode. */
void store_put(Sandbox *sandbox, const Change *change);
/* After the commit. The sources must last until this has succeeded. */
bool store_carry_out(Sandbox *sandbox, Error *error);
/* Both, for a list. */
bool store_update(Sandbox *sandbox, Changes changes, Error *error);
bool store_has_moves(Sandbox *sandbox);

/* Of a version of the workspace's. A payload can delete a file that only root may read, and no patch must show that. */
bool payload_may_read(const Sandbox *sandbox, Subtree *tree, const char *path);
/* Keeps the content of a base, as far as the budget for that goes, and returns its fingerprint; or NULL. */
const char *base_keep(Sandbox *sandbox, Subtree *tree, const char *source, const char *path, bool is_deleted);
/* Where the content of a change's base can be read: its path in `*tree`, or NULL if it is nowhere. */
const char *base_find(Sandbox *sandbox, const Change *change, Subtree **tree);
const char *base_file(Arena *arena, const char *path);

/* Moves an entry that has no other copy to kept/. Returns where it is now, or NULL with errno set. */
const char *keep_aside(Sandbox *sandbox, int folder, const char *name, const char *path);
