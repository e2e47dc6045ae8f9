/*
 * What the check knows of a string. Where it cannot know the text, a mark stands in its place. Marks are bytes
 * that UTF-8 never uses, so values remain plain C strings that can be joined, split and read as code.
 */
#pragma once

#include "base/text.h"

#define UNKNOWN "\xF8" /* any text */
#define FOREIGN "\xF9" /* text that was downloaded or decoded */
#define BELOW "\xFA"   /* every path below a folder, as find lists them */
#define PIPED "\xFB"   /* starts the name of a pipe; the pipe's content follows */
#define MARKS UNKNOWN FOREIGN BELOW PIPED

/* Longer values become unknown. */
enum { VALUE_LENGTH_MAX = 1024 * 1024 };

static inline bool is_known(const char *value)
{
    return !strpbrk(value, MARKS);
}

static inline bool is_foreign(const char *value)
{
    return value && strchr(value, *FOREIGN);
}

/* Text that is computed from `value` in a way that the check does not follow. */
static inline const char *derived_from(const char *value)
{
    return is_foreign(value) ? FOREIGN : UNKNOWN;
}

/* `old` must not be empty. */
const char *replace_text(Arena *arena, const char *value, const char *old, const char *replacement, bool everywhere);
