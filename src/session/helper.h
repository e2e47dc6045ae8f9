/* A program that jailexec runs for its own ends, such as git, on files that a payload wrote. So it is jailed too. */
#pragma once

#include "session/front.h"

/* `options` gives the jail. On success, `output` is a file at its start that holds what the program printed. */
bool run_helper(Arena *arena, RunOptions options, const char *script, Text input, int *output, Error *error);
/* Adds a flag, named without its dashes. */
void helper_set(Arena *arena, RunOptions *options, const char *flag, const char *value);
