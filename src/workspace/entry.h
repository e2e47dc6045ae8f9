/* Single files, links and folders, reached below a folder without following any link. Failures set errno. */
#pragma once

#include "base/text.h"

#include <sys/stat.h>

/* The fingerprint of what is not there. An overlay's whiteout has it too. */
#define ABSENT "-"

/* The type, the mode and a hash of the content, as text; or NULL. Times and owners play no part. */
const char *entry_fingerprint(Arena *arena, int root, const char *path);
/* The type and mode that a fingerprint holds; 0 for ABSENT. */
mode_t fingerprint_mode(const char *fingerprint);

/* In hexadecimal. */
const char *hash_of(Arena *arena, Text bytes);

/*
 * Root works in a user's workspace with that user's rights. `owner` is the workspace's status, and `rights` are of
 * R_OK, W_OK and X_OK. An owner may always change its own modes, so those do not count.
 */
bool owner_may(const struct stat *owner, const struct stat *entry, int rights);
bool owner_may_read(const struct stat *owner, const struct stat *entry);

/* Opens the folder that holds `path`. */
int entry_parent(Arena *arena, int root, const char *path);
bool entry_status(Arena *arena, int root, const char *path, struct stat *status);
/* A file's bytes, or a link's target. */
bool entry_content(Arena *arena, int root, const char *path, Text *content);

/*
 * Makes `name` in `folder` like the entry `path`; a folder is made empty. It gets `mode`, and where root calls, the
 * owner of `owner`. Devices and sockets fail with ENOTSUP.
 */
bool entry_copy(Arena *arena, int root, const char *path, int folder, const char *name, mode_t mode,
                const struct stat *owner);

/* Whatever stops the process, the file has its old content or its new. */
bool replace_file(int folder, const char *name, Text content);

/* A file of strings, each ending in NUL. */
bool read_strings(Arena *arena, int folder, const char *name, StringList *strings);
bool write_strings(Arena *arena, int folder, const char *name, StringList strings);
