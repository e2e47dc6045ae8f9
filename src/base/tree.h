/* Walking and removing folder trees that a payload made: no link is followed, and no mode keeps us out. */
#pragma once

#include "base/text.h"

#include <sys/stat.h>

enum { TREE_DEPTH_MAX = 2048 };

typedef struct {
    int folder; /* holds the entry */
    const char *name;
    const char *path; /* from the root of the walk; valid during the visit */
    struct stat status;
} TreeEntry;

typedef enum { TREE_ENTER, TREE_SKIP, TREE_STOP } TreeStep;
typedef TreeStep TreeVisitor(const TreeEntry *entry, void *context);

/*
 * Visits everything below `root`, folders before their content. Entries that vanish meanwhile are passed over.
 * Fails with ELOOP past TREE_DEPTH_MAX, and with ECANCELED after TREE_STOP.
 */
bool tree_walk(int root, TreeVisitor *visit, void *context);

/* Opens a file or a folder for reading, even if its mode forbids that to its owner. */
int tree_open(int folder, const char *name);

/* Removes `name` and all below it, at any depth. Succeeds if it does not exist. */
bool tree_remove(int folder, const char *name);
/* Removes all that the folder holds. */
bool tree_empty(int folder);
