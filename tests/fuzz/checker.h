#pragma once

#include "fuzz.h"

#include "policy/policy.h"

/*
 * The first byte chooses the profile. Text is checked as code. Other bytes reach the check only through the exec gate,
 * so they go that way: as the words between their NULs, or else as the last word of `interpreter`.
 */
void fuzz_checker(Arena *arena, Text input, Language language, const char *interpreter);
