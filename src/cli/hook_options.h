/* The options under which a client's commands run, through its hook or through the shell prefix. */
#pragma once

#include "cli/hook_protocol.h"
#include "cli/options.h"

/*
 * Gives `words` the operator's options, the defaults and the guards, with nothing left to the environment or the
 * current folder, and parses them into `options`. `project` is the absolute folder that the client was started in.
 */
bool choose_hook_options(Arena *arena, const HookClient *client, const char *project, Options *given, StringList *words,
                         Options *options, Error *error);
void add_option(Arena *arena, StringList *words, const char *name, const char *value);
