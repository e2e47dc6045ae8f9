/*
 * Claude Code's rules that span several commands, such as Bash(curl * | sh). The client matches those from the start of
 * the text, where a hook's line has "exec jailexec". So the hook reads them from the settings, and applies them itself.
 */
#pragma once

#include "base/text.h"

/* The first such rule in the list `kind`, "deny" or "ask", that matches; or NULL. */
const char *matching_line_rule(Arena *arena, const char *project, const char *kind, const char *command);
