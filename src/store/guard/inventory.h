/*
 * An inventory lists the files of a folder that the host runs without being asked to: start-up files, agents' settings,
 * and git's hooks and settings. It is found as the host would find it, by following links, includes and submodules.
 * A guard compares two inventories, so how a payload spelled a path plays no part.
 */
#pragma once

#include "store/git/config.h"
#include "store/view.h"

typedef enum {
    GUARDED_FILE,     /* no change to it may stay; a link counts as a file */
    GUARDED_SETTINGS, /* git's; harmless keys may change */
    GUARDED_LOCKED,   /* a folder whose mode hides what is in it */
    GUARDED_NAME,     /* only its coming into being matters */
    GUARDED_ROUTE,    /* harmless itself; listed for what it leads to */
} GuardedKind;

typedef struct Guarded {
    const char *path;
    GuardedKind kind;
    mode_t mode;
    uid_t user;
    gid_t group;
    const char *digest; /* differs if the type, mode or content does, or if the file gains a second name */
    Text content;       /* its start is NULL if it was not kept */
    /* The git folder that it belongs to, or "". When a whole repository is deleted, nothing of it is put back. */
    const char *repository;
    bool is_own;    /* part of the folder's own repository or its submodules, rather than of one that lies in it */
    bool is_pinned; /* it is to be a read-only mount */
    const struct Guarded *route; /* the link or file that led to it, or NULL */
    GitSettings unsafe;          /* of settings: those that are not harmless */
} Guarded;

typedef struct {
    LIST_OF(Guarded *) files; /* a route comes before what it leads to */
    Map by_path;
    Map repositories; /* the git folders that were found */
    Map own_repositories;
    bool is_cut; /* there was too much to look at */
} Inventory;

typedef struct {
    const char *root;     /* only files in this folder are listed */
    const char *home;     /* the caller's, whose start-up files may lead into the root; or NULL */
    StringList folders;   /* in which a repository is guarded; one in any other folder is the payload's own */
    const char *given;    /* if set, the inventory holds this path and nothing else */
    bool is_policy;       /* that path is a place of jailexec's policy */
    StringList exempt;    /* folders below the given path that are left out */
    bool has_mounts;      /* so what is pinned need not be read */
    LookWatcher *watcher; /* may be NULL */
} GuardScope;

Inventory take_inventory(Arena *arena, const View *view, const GuardScope *scope);
void inventory_add(Arena *arena, Inventory *inventory, Guarded *file);

/* The file as the earlier inventory has it, or NULL. A repository that has become a submodule counts as new. */
const Guarded *guarded_before(const Inventory *earlier, const Guarded *file);
/* Whether the file has changed in a way that may not stay. For settings that can be read, `keys` gets those that are to
 * blame. */
bool guarded_offends(Arena *arena, const Inventory *earlier, const Guarded *file, StringList *keys);
/* Why, as the start of a sentence. */
const char *guarded_reason(Arena *arena, const Guarded *file, StringList keys);
/* Whether a file of the earlier inventory has gone although the host still looks for it. */
bool guarded_is_missed(const View *view, const Inventory *now, const Guarded *earlier);
/* Whether any file that led to it is in `routes`, a map by path. */
bool guarded_came_through(const Guarded *file, const Map *routes);
