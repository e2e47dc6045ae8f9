/* The options under which a client's commands run, through its hook or through the shell prefix. */
#pragma once

#include "cli/hook_protocol.h"
#include "cli/options.h"

/* Nothing in them is left to the environment or the current folder. */
typedef struct {
    StringList words;         /* the operator's options, the defaults and the guards */
    Options options;          /* the same, parsed */
    StringList session_words; /* those that the run has besides, and the hook's own check has not */
} HookOptions;

/* `project` is the absolute folder that the client was started in. It becomes the current folder. */
bool choose_hook_options(Arena *arena, const HookClient *client, const char *project, const HookCall *call,
                         Options *given, HookOptions *chosen, Error *error);
/* Whether neither the workspace, --ro nor --rw holds that path of the host. False if that cannot be told. */
bool is_hidden_from_commands(Arena *arena, const char *project, Options *given, const char *path);
/* An option may name a relative path, and the model chooses the folder that a hook starts in. */
bool enter_project(const char *project, Error *error);
void add_option(Arena *arena, StringList *words, const char *name, const char *value);
/* Whether an option or a policy file sets it, and not just the profile. */
bool is_timeout_chosen(const Options *options, const Policy *policy);
