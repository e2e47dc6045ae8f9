/*
 * The files below one folder, reached by path without following any link. A mode such as 000 must not keep work locked
 * in, so a folder of ours that refuses is unlocked until subtree_relock. Failures set errno.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"

#include <sys/stat.h>

typedef struct {
    const char *path;
    ino_t inode;
    mode_t mode;
} Unlocked;

typedef struct Subtree {
    Arena *arena;
    int root; /* -1 if the folder is missing; then so is everything in it */
    LIST_OF(Unlocked) unlocked;
    Map fingerprints;          /* of files with several names */
    struct Subtree *workspace; /* if this tree holds versions of that one's files; or NULL */
} Subtree;

/* `rights` are of R_OK, W_OK and X_OK. Each returns an O_PATH descriptor, or -1. */
int subtree_folder(Subtree *tree, const char *path, int rights);
int subtree_parent(Subtree *tree, const char *path, int rights);
/* Gives the mode that an unlocked folder really has. */
bool subtree_status(Subtree *tree, const char *path, struct stat *status);
/* Opens a regular file for reading. */
int subtree_open(Subtree *tree, const char *path);
const char *subtree_link(Subtree *tree, const char *path);
bool subtree_list(Subtree *tree, const char *path, StringList *names);
bool subtree_set_mode(Subtree *tree, const char *path, mode_t mode);
bool subtree_relock(Subtree *tree);

/* Whether errno says that nothing is at a path. */
bool errno_means_absent(void);
/* "folder/name", where the folder may be "" or ".". */
const char *subpath(Arena *arena, const char *folder, const char *name);
