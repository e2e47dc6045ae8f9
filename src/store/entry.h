/* Copying and writing single files, links and folders. No link is followed. Failures set errno. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "store/subtree.h"

#include <sys/stat.h>

/* In hexadecimal. */
const char *hash_of(Arena *arena, Text bytes);

/*
 * Root works in a user's workspace with that user's rights. `owner` is the workspace's status, and `rights` are of
 * R_OK, W_OK and X_OK. An owner may always change its own modes, so those do not count.
 */
bool owner_may(const struct stat *owner, const struct stat *entry, int rights);
bool owner_may_read(const struct stat *owner, const struct stat *entry);

/* A name in an open folder. */
typedef struct {
    int folder;
    const char *name;
} Spot;

/*
 * Makes `to` like `from`, with its holes, times, ACL and user attributes; a folder is made empty. It gets `mode`, and
 * where root calls, the owner of `owner`. After a failure, part of it may be there.
 */
bool entry_copy(Spot from, Spot to, mode_t mode, const struct stat *owner);
/* Adds the ACL and the user attributes of one regular file to another, which keeps its mode. */
bool copy_attributes(Spot from, Spot to);

/* Names a file whatever its path, as a key for a map. */
const char *inode_key(Arena *arena, const struct stat *status);

/* Makes files that share an inode share one again. Zero-initialise it. */
typedef struct {
    Arena *arena;
    Map copies; /* from an inode to the path of its first copy */
} LinkMemory;

/* The path that was remembered for that inode, or NULL. */
const char *link_recall(const LinkMemory *memory, const struct stat *status);
void link_remember(LinkMemory *memory, const struct stat *status, const char *path);
/* For when a link has failed with EMLINK: the names that a file has no room for share a copy of it. */
bool link_to_copy(Subtree *tree, LinkMemory *copies, const char *source, const char *target);

/* Copies an entry and all below it, with owners and hard links. */
bool copy_tree(Spot from, Spot to);
/* The same for an overlay's upper folder, whose opaque folders stay so. */
bool copy_upper_tree(Spot from, Spot to);
/* For a folder of an overlay's upper folder, whatever its mode. */
bool read_opacity(Spot folder, bool *is_opaque);

/* Whatever stops the process, the file has its old content or its new. */
bool replace_file(int folder, const char *name, Text content);

/* Follows no link at `name`, and does not wait for a FIFO. */
bool read_plain_file(Arena *arena, int folder, const char *name, size_t limit, Text *content);
/* A file of strings, each ending in NUL. One that holds them already is not written again. */
bool read_strings(Arena *arena, int folder, const char *name, StringList *strings);
bool write_strings(Arena *arena, int folder, const char *name, StringList strings);
/* The same without waiting for the disk, for what may be lost in a power cut. */
bool write_strings_unsynced(Arena *arena, int folder, const char *name, StringList strings);

/* Tells a folder from any other, wherever it is moved; "" if it cannot be found. */
const char *folder_identity(Arena *arena, const char *path);
