/* The files that decide whether a client's next command is jailed. A jailed command must not change them. */
#pragma once

#include "cli/hook_protocol.h"
#include "policy/policy.h"

typedef struct {
    StringList paths;     /* for --guard; absolute, and they need not exist */
    StringList worktrees; /* for --rw: they lie below a guarded folder, but are there to be worked in */
} Guards;

/* Lists only what a run under `policy` could write, as the person is shown the whole command line. */
bool find_guards(Arena *arena, const HookClient *client, const char *project, const Policy *policy, Guards *guards,
                 Error *error);
