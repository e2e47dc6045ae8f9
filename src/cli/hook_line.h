/*
 * The shell text that a hook puts in place of the model's command:
 *
 *     exec jailexec OPTIONS -c 'COMMAND' || exit 125
 *     COMMAND
 *
 * The shell never gets past the first line. The second is for the client, which matches its own deny and ask rules
 * against the text that the hook returns. For Gemini it is quoted: bash -c 'COMMAND'.
 *
 * Where a cd is to last, the shell stays, so that jailexec can read its command line; see hook_claude.h:
 *
 *     jailexec OPTIONS -c 'COMMAND'; 'exit'; exec false
 */
#pragma once

#include "cli/hook_protocol.h"

/* `state` is the state folder, or NULL. Returns NULL on failure. */
const char *hook_line(Arena *arena, const HookClient *client, StringList options, const char *command,
                      const char *state, Error *error);

/* Removes the files that were last written over a week ago. One that cannot be removed now is tried again next time. */
void remove_old_files(Arena *arena, const char *folder);
