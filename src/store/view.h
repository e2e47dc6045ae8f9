/*
 * The host's files, as they are or as they would be after a sandbox's changes. Nothing here changes a file. Paths are
 * absolute, and only the last three functions follow links.
 */
#pragma once

#include "base/map.h"
#include "store/changes.h"
#include "store/look_watcher.h"

#include <sys/stat.h>

typedef struct {
    const char *workspace; /* NULL for the host as it is */
    int layer;             /* holds what the changes create */
    Map changes;           /* by path from the workspace */
    Map children;          /* the names that are changed in each folder */
    Map name_counts;       /* how many of the changes share each inode */
    size_t *budget;        /* if set, every call draws on it, and fails once it is 0 */
    LookWatcher *watcher;  /* if set, it watches all that is looked at */
} View;

extern const View HOST_VIEW;

void view_add_change(View *view, Arena *arena, const FileChange *change);
/* Draws on the budget, whose unit is about a byte of memory. Returns whether any is left. */
bool view_spend(const View *view, size_t cost);

bool view_status(const View *view, const char *path, struct stat *status);
/* A regular file's bytes. Fails with EFBIG past `limit`. */
bool view_read(const View *view, Arena *arena, const char *path, size_t limit, Text *content);
const char *view_link(const View *view, Arena *arena, const char *path);
bool view_list(const View *view, Arena *arena, const char *path, StringList *names);
/* The same, less those that the listing itself shows to be plain files. */
bool view_list_folders_and_links(const View *view, Arena *arena, const char *path, StringList *names);

typedef struct {
    const char *path;   /* where it leads, or the component at which it broke off */
    struct stat status; /* of that; the mode is 0 if nothing is there */
    bool is_whole;      /* every component was used */
    bool is_denied;     /* the mode of the folder above `path` keeps us out */
    StringList links;   /* that it went through, in order */
} Resolved;

/* True if one system call shows that nothing is at `path`. It draws on no budget. */
bool view_plainly_lacks(const View *view, const char *folder, const char *path);
/* Follows `path` as the kernel would, from `folder`, which must hold no link. */
Resolved view_resolve(const View *view, Arena *arena, const char *folder, const char *path);
/* Faster, for when only the whole path matters: if that is not there, the mode is 0 and `path` may be any part of it.
 */
Resolved view_find(const View *view, Arena *arena, const char *folder, const char *path);
/*
 * The same as view_resolve on the host, for a path whose links a payload may have made. A chain through deep folders
 * would take seconds, so it is given up: the result is then false.
 */
bool resolve_planted(Arena *arena, const char *folder, const char *path, Resolved *found);
