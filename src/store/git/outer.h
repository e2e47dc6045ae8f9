/* The repository of a workspace that does not hold it: a subfolder, a linked work tree or a submodule. */
#pragma once

#include "store/files.h"

typedef struct {
    const char *top;    /* of the work tree; NULL if there is no such repository */
    const char *own;    /* the work tree's git folder */
    const char *common; /* the one that all work trees share */
    StringList links;   /* on the way to `own` */
    bool is_trusted;    /* no payload of this workspace can have chosen it */
    bool is_linked;     /* the repository lists the work tree as one of its own */
} OuterRepository;

/* `writable` holds the folders that a payload may have written to. */
OuterRepository git_outer_repository(Arena *arena, const char *workspace, StringList writable);

typedef struct {
    bool is_usable; /* the work tree is the repository's own, and its files could be read */
    Text settings;  /* the harmless ones, less credentials */
    Text index;     /* see git_index_narrowed; empty if there is none */
} OuterFiles;

/* Reads them in the role "files". `folder` is the part of the work tree that git will see. */
bool git_outer_files(Arena *arena, const OuterRepository *repository, const char *folder, OuterFiles *files,
                     Error *error);
