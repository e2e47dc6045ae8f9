/* The role "files" that follows the host's changes for a session. It can write to the sandbox and to the view. */
#pragma once

#include "store/refresh.h"

typedef struct {
    const char *state;
    const char *name; /* of the sandbox */
    const char *workspace;
    int view;
    int inotify;         /* does not block */
    StringList left_out; /* the masks and our own folders, from the workspace */
    StringList unmasked;
    SearchRules rules; /* its secret files and skipped names */
    bool is_partial;   /* the result: some folder has no watch */
} FollowerSetup;

typedef struct {
    StringList again; /* paths to look at, besides those that the host has changed */
    bool compares_all;
    /* The results. */
    Unseen unseen;
    bool is_partial;
} Refresh;

/* End with files_stop. */
bool follower_start(Files *files, Arena *arena, const char *sandbox_path, FollowerSetup *setup, Error *error);
/* The caller has the sandbox's turn. */
bool follower_refresh(Files *files, Arena *arena, Refresh *refresh, Error *error);
