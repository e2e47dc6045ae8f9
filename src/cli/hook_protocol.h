/* The before-tool hooks of agents' clients: what each sends, and the only answers that each obeys. */
#pragma once

#include "base/error.h"
#include "record/json.h"

typedef struct {
    const char *name;
    const char *event;
    const char *shell_tool;
    const char *project_variable; /* that names the workspace, or NULL */
    bool can_ask;
    bool needs_allow; /* beside a rewrite; there it skips no question to the person */
} HookClient;

/* NULL if there is none of that name. */
const HookClient *hook_client(const char *name);

typedef struct {
    json_t *message;
    const char *command; /* NULL for a tool that is not the shell */
    const char *folder;  /* that the model wants it run in */
} HookCall;

/* Release `message` afterwards, whether or not this succeeds. */
bool read_hook_call(Arena *arena, const HookClient *client, Text input, HookCall *call, Error *error);

Text hook_denial(Arena *arena, const HookClient *client, const char *reason);
/* With a question, the person is asked first. */
Text hook_rewrite(Arena *arena, const HookClient *client, const HookCall *call, const char *command,
                  const char *question);
