/* Adds files to an inventory, within a budget. Its callers choose the paths; it follows links, and describes each. */
#pragma once

#include "store/guard/inventory.h"

/* How the search came to a path. */
typedef struct {
    const char *repository;
    bool is_own;
    bool pins;       /* what is found is to be a read-only mount */
    bool is_covered; /* a folder above is such a mount already */
    const Guarded *route;
} Trail;

typedef struct {
    const char *folder;    /* git's own */
    const char *work_tree; /* where its relative paths start */
    Trail trail;
    bool is_stored; /* found in another repository's "modules" or "worktrees", so its work tree is not known */
    bool is_linked; /* the settings being read are those that a linked work tree shares with the main one */
} Repository;

typedef struct {
    Arena *arena;
    const View *view;
    const GuardScope *scope;
    Inventory inventory;
    size_t budget; /* the view's; at 0 the inventory is cut */
    size_t kept_bytes;
    Map visited;
    Map settings_files;
    LIST_OF(Repository) waiting; /* a queue, as submodules can be nested to any depth */
    StringList hook_folders;     /* that the caller's own git settings name */
} Scanner;

/* Lists the links on the way, and moves the trail on to the last of them. */
Resolved scan_follow(Scanner *scanner, const char *folder, const char *path, Trail *trail);
/* Lists one entry, if it lies in the root. Returns it, or else the trail's route. */
const Guarded *scan_add(Scanner *scanner, const Resolved *found, GuardedKind kind, Trail trail);
/* Lists a file, or all that a folder holds. */
void scan_tree(Scanner *scanner, const char *folder, const char *path, Trail trail);
/* The names in a folder. One that cannot be listed is noted as locked. */
StringList scan_names(Scanner *scanner, const Resolved *folder, Trail trail);
StringList scan_folders_and_links(Scanner *scanner, const Resolved *folder, Trail trail);
/* A file of up to 1 MiB, while the budget lasts. */
bool scan_read(Scanner *scanner, const char *path, Text *content);
/* True only the first time for a purpose and a path, and while the budget lasts. */
bool scan_is_new(Scanner *scanner, const char *purpose, const char *path);
