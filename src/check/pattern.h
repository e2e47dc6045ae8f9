/* The patterns that rules are written in; jailexec-policy(5) describes them. */
#pragma once

#include "check/checker.h"

/* Whether the path, with any wildcards in it taken as they would expand, can be one that the pattern names. */
bool path_may_match(const CheckContext *context, const char *pattern, const char *path);
/* Whether the path, as it is written, is one that the pattern names. */
bool path_must_match(const CheckContext *context, const char *pattern, const char *path);

/* A line of `args`: each of its words is somewhere among the arguments. */
bool args_match(const char *pattern, const Command *command);
/* A line of `command`: the program, then its first operand, then later ones in order; options stand anywhere. */
bool command_matches(const char *pattern, const Command *command);

/* A module's pattern covers its submodules. */
bool module_matches(const char *pattern, const char *module);
