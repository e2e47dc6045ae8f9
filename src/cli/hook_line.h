/*
 * The shell text that a hook puts in place of the model's command:
 *
 *     exec jailexec OPTIONS -c 'COMMAND' || exit 125
 *     COMMAND
 *
 * The shell never gets past the first line. The second is for the client, which matches its own deny and ask rules
 * against the text that the hook returns. For Gemini it is quoted: bash -c 'COMMAND'.
 */
#pragma once

#include "cli/hook_protocol.h"

/* `state` is the state folder, or NULL. Returns NULL on failure. */
const char *hook_line(Arena *arena, const HookClient *client, StringList options, const char *command,
                      const char *state, Error *error);
