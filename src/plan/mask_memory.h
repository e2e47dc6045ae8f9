/*
 * What later runs need in order to mask the same files, kept in STATE/masks where no payload can change it. If it is
 * lost, or `state` is NULL, a run masks by what it finds alone, and warns as it would anyway.
 */
#pragma once

#include "base/text.h"

/* In the state folder. */
#define MASK_MEMORY "masks"

/* The secrets that were found in a folder. A payload could bury them under more files than a later search looks at. */
void remember_secrets(const char *state, const char *folder, StringList secrets);
StringList recall_secrets(Arena *arena, const char *state, const char *folder);

/* That a payload has seen `path` with the content that `name` in `folder` has. */
void remember_content(const char *state, const char *path, int folder, const char *name);
bool recall_content(const char *state, const char *path, Text content);
