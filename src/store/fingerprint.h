/* A fingerprint names one version of a file, link or folder: its type, its mode and a hash of its content, as text. */
#pragma once

#include "store/subtree.h"

/* Of what is not there. An overlay's whiteout has it too. */
#define ABSENT "-"

/* Of the entry at `path`, which is a version of the workspace's `original`. NULL if it cannot be read. */
const char *fingerprint_of(Subtree *tree, const char *path, const char *original);
/* The same as layout 1 took it: a plain hash of every byte. */
const char *plain_fingerprint_of(Subtree *tree, const char *path);

/* For a version that was never seen. Nothing equals it. */
const char *unknown_fingerprint(Arena *arena, mode_t mode);
/* The type and mode; 0 for ABSENT. */
mode_t fingerprint_mode(const char *fingerprint);
bool have_same_content(const char *first, const char *second);

bool is_whiteout(const struct stat *status);
/* Tells, without reading it, whether an entry is still the same. A folder's does not move with its content. */
const char *signature_of(Arena *arena, const struct stat *status);
