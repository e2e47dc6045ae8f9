/*
 * Confines a role to a few folders. Landlock keeps it from opening any other file. As Landlock guards neither stat nor
 * chmod, the role also gets a root directory that shows only those folders, where namespaces work.
 *
 * For a root caller it takes an unprivileged id. A sandbox holds files of several owners, so it keeps 0 as its
 * file-system id, and the capabilities that override file modes: in its own user namespace, if it has one.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Paths are real ones. One that is missing is passed over. */
typedef struct {
    StringList readable;
    StringList writable;
    bool has_descriptor;
    int descriptor; /* a further folder to read, at the top of a mount that has no path */
    /* It is a jail's workspace instead, to write to. An overlay takes new files only from the jail's user, so for a
     * root caller the file-system id becomes `user` too. */
    bool writes_descriptor;
    bool only_lists;    /* the readable folders give names, and no content */
    bool sees_names;    /* of the whole host, with the targets of links, to follow a path as git would */
    bool moves_across;  /* it links or renames files from one writable folder into another */
    bool ignores_modes; /* an ordinary user reads a folder of mode 000 without the chmod that a read-only mount refuses
                         */
    bool obeys_modes;   /* it works only on the caller's own files, and so keeps no capability even for root */
    bool has_namespaces;
    uid_t user; /* to become; 0 stays the caller */
    gid_t group;
} Reach;

void code_reach(Codec *codec, Reach *reach);
/* In the front: chooses the ids. For root, they are those of the owner of `folder`, or else the jail's borrowed one. */
void reach_choose_user(Reach *reach, const char *folder);
/* In the front, for a process in a new user namespace. Every id stands for itself. Sets errno. */
bool reach_map_ids(const Reach *reach, pid_t process);

/* In the role. The code is ERROR_NO_NAMESPACES if the host lets it mount nothing. */
bool reach_enter(Arena *arena, const Reach *reach, Error *error);
/* Opens an absolute path through no link. With `moves_across`, files can be moved between the folders so opened. */
int reach_open(const char *path, int flags);
