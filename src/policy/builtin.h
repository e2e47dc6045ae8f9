/* The built-in profiles. generator.c parses the files of policies/ at build time. */
#pragma once

#include "policy/policy.h"

/*
 * A profile is stored as an array of words: the Policy, then its rules and the items of its lists. A pointer is
 * stored as an offset from one of these bases, because a static PIE relocates every real pointer at every start.
 */
typedef enum { BASE_NONE, BASE_WORDS, BASE_STRINGS } WordBase;

/* A copy that the caller may change. `name` comes from profile_named. */
Policy builtin_profile(Arena *arena, const char *name);
