/*
 * One conversation of a client is one session. Its name is the conversation's, followed by a hash of all that fixes the
 * jail. So an edited policy starts another session, where the same name would be refused from then on.
 */
#pragma once

#include "cli/hook_protocol.h"
#include "cli/options.h"

/* For a command whose end is left to the client. */
#define LONG_TIMEOUT "24h"

/* The value of --conversation. */
const char *conversation_name(Arena *arena, const HookClient *client, const HookCall *call);

/*
 * For settled options that have --conversation: starts its session if need be, and makes them name it. If none can be
 * had, a warning says why, and they name none.
 */
void join_conversation(Arena *arena, Options *options);
/* After a command that has succeeded, and has moved to `folder`. */
void follow_cd(Arena *arena, const Options *options, const char *folder);

/* Stops each session that the conversation has had. `state` is as it was given, or NULL. */
bool stop_conversation(Arena *arena, const char *state, const char *conversation, Error *error);
