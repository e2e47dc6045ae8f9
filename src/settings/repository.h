/* What a repository on the host says about how to commit to it. A payload may have written it, so a role reads it. */
#pragma once

#include "settings/reader.h"

typedef struct {
    const char *work_tree;
    StringList defined_filters; /* the caller's; the role adds the repository's own */
    Text attributes;            /* the caller's */
    /* The role finds the rest. */
    const char *git_folder;
    const char *common_folder;
    const char *branch; /* "" if there is none */
    Entries settings;
    StringList filters; /* those that some attribute names */
} Repository;

/* `files` is started if it is not running. It may read `folders`. */
bool examine_repository(Arena *arena, Files *files, StringList folders, Repository *repository, Error *error);
/* The NAME of "filter.NAME.clean" and the like, or NULL. */
const char *filter_of_key(Arena *arena, const char *key);
