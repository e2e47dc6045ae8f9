/* A walk through a folder that the jail will show, by names alone and nearest the top first. */
#pragma once

#include "base/text.h"
#include "store/files.h"
#include "store/look_watcher.h"

#include <sys/stat.h>

/* ".env." and one of these is no secret. */
#define EXAMPLE_ENDINGS "example sample template dist defaults"

typedef struct {
    StringList secret_files;  /* patterns; one with slashes matches the end of a path */
    StringList skipped_names; /* patterns of folders that are not entered; .git never is */
    StringList skipped_paths;
    size_t budget;  /* of entries */
    unsigned depth; /* 0 for any */
    bool checks_owners;
    uid_t reader; /* unless it is 0, what this user and group may not read counts as closed */
    gid_t readers_group;
    LookWatcher *watcher; /* of the folders that are listed; may be NULL */
} SearchRules;

typedef struct {
    StringList all;      /* those that were entered and are not empty */
    StringList with_git; /* those of them that may hold a ".git" or a "HEAD" */
} Subfolders;

typedef struct {
    const char *folder;
    StringList secrets;
    StringList closed; /* what cannot be listed, and so may hold anything */
    StringList venvs;  /* by their names or their marks; some may be none */
    StringList fifos;  /* the first of them */
    Subfolders folders;
    bool is_cut;            /* the budget ran out */
    bool has_foreign_owner; /* among the first entries; for root, the expected owner is the folder's */
    bool may_hold_mount;    /* one was seen, or not everything was */
    LookWatches watches;
} SearchResult;

typedef LIST_OF(SearchResult) SearchResults;

typedef struct {
    const char *folder;
    SearchRules rules;
    bool is_watched;
    int inotify;
} SearchOrder;
typedef LIST_OF(SearchOrder) SearchOrders;

/* In this process, for a folder that no payload has written to. */
SearchResult search_folder(Arena *arena, const char *folder, const SearchRules *rules);
/* In the role "files", which gets the right to list those folders. If all are empty, it is not started. End with
 * files_stop. */
bool search_confined(Arena *arena, Files *files, SearchOrders orders, SearchResults *searches, Error *error);

/* Whether a search would name this file, or a folder above it, as a secret. The path starts from the searched folder.
 */
bool search_would_mask(const SearchRules *rules, const char *path);

bool has_mount_below(Arena *arena, const char *folder);
/* overlayfs cannot keep its upper layer on another overlay, as a container's root is, nor on a remote file system. */
bool folder_can_hold_a_layer(const char *folder);
/* Before Linux 6.6 tmpfs has no user xattrs, without which overlayfs cannot delete a folder. */
bool memory_can_hold_a_layer(void);
