/* Learning from inotify which paths of the workspace the host has changed. */
#pragma once

#include "store/subtree.h"

/* The user's editor draws on the same limit of the kernel's. */
enum { WATCHES_MAX = 20000 };

/* Set the first three, and leave the rest zero. */
typedef struct {
    Arena *arena;
    int inotify;
    StringList left_out; /* from the workspace */
    Map folders;         /* their paths, by the number of the watch */
    size_t count;
    bool is_partial; /* some folder has no watch */
} Watches;

typedef struct {
    StringList paths; /* a folder comes before its content */
    Map named;        /* the same; to a bool that says whether more than the attributes changed */
    bool has_overflowed;
} HostChanges;

/* Watches all of it, nearest the top first. */
void watch_workspace(Watches *watches, Subtree *host);
void watch_folder(Watches *watches, Subtree *host, const char *path);
/* Takes the events that have come. */
bool watches_read(Watches *watches, Arena *arena, HostChanges *changes);
void host_changes_add(Arena *arena, HostChanges *changes, const char *path, bool is_deep);
void host_changes_sort(HostChanges *changes);
