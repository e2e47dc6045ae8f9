/* The before-tool hooks of agents' clients: what each sends, and the only answers that each obeys. */
#pragma once

#include "audit/record/json.h"
#include "base/error.h"

/* The only exit status that every client treats as a refusal, provided that stderr is not empty. */
enum { EXIT_BLOCKS = 2 };

typedef struct {
    const char *name;
    const char *event;
    const char *shell_tools;      /* whose "command" is for a shell; separated by spaces, like the other lists */
    const char *other_tools;      /* whose "command" is not for the host's shell */
    const char *project_variable; /* that names the workspace, or NULL */
    const char *settings;         /* what it reads in the folder that it starts in, and in those above */
    const char *home_settings;    /* what else it reads in the home */
    const char *user_variable;    /* that moves the user's own settings out of the home */
    const char *user_settings;    /* what it reads there */
    const char *programs;         /* that it looks up in PATH, to call the hook and to run a command */
    bool has_worktrees;           /* in .claude/worktrees */
    bool has_line_rules;          /* see hook_rules.h */
    bool wraps_unquoted;          /* it pastes the command into a subshell, and its rules look into "bash -c" */
    bool follows_cd;              /* see hook_claude.h; the others name a folder in each call */
    bool hides_duration;          /* any command may go on in the background, and the hook is not told */
    bool takes_timeout;           /* from the model, and enforces it */
    bool can_ask;
    bool needs_allow; /* with a rewrite; for this client, "allow" skips no question to the person */
} HookClient;

/* NULL if there is none of that name. */
const HookClient *hook_client(const char *name);

/* A long command runs in the background, or has a timeout that the client enforces. */
typedef enum { DURATION_USUAL, DURATION_LONG, DURATION_UNKNOWN } Duration;

typedef struct {
    json_t *message;
    const char *conversation; /* the client's id for it, which its subagents share; or NULL */
    bool ends_conversation;
    Duration duration;
    const char *command; /* NULL for a tool that runs none */
    const char *written; /* the absolute path that Claude Code's own Write tool is about to write, or NULL */
    const char *folder;  /* that the model wants it run in */
} HookCall;

/* Fails for an unknown tool that carries a command. Release `message` afterwards, whether or not this succeeds. */
bool read_hook_call(Arena *arena, const HookClient *client, Text input, HookCall *call, Error *error);

Text hook_denial(Arena *arena, const HookClient *client, const char *reason);
/* With a question, the person is asked first. */
Text hook_rewrite(Arena *arena, const HookClient *client, const HookCall *call, const char *command,
                  const char *question);
/* Lets the tool go on as if there were no hook, and shows the model `note`. For Claude Code. */
Text hook_note(Arena *arena, const HookClient *client, const char *note);
