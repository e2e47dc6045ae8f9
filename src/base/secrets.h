/* Values that must not be printed. They are the process's, so that no path to an output can forget them. */
#pragma once

#include "base/text.h"

/* A shorter one would be found in everything. */
enum { SECRET_BYTES_MIN = 4, SECRET_BYTES_MAX = 16384 };

/* `value` must last as long as the process. Returns false if there are too many. */
bool secrets_add(const char *value);
Text secrets_blank(Arena *arena, Text text);
/* How many bytes at the end could be the start of a secret, and so must wait for what follows. */
size_t secrets_unfinished(Text text);
/*
 * For a string that a role has cut to `limit` bytes. A role knows no secret, so it may have cut one in two, and half
 * of one would not be blanked. This copy leaves that half out.
 */
const char *secrets_trim_cut(Arena *arena, const char *string, size_t limit);
