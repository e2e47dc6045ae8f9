/* "jailexec shell-prefix": the program behind CLAUDE_CODE_SHELL_PREFIX. Claude Code has applied all its rules by then.
 */
#pragma once

#include "cli/options.h"

/* `usage_error` may be NULL. Returns the exit status. */
int command_shell_prefix(Arena *arena, Options *options, const char *usage_error);
