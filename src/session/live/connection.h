/* A client's connection to a session's server. */
#pragma once

#include "session/live/messages.h"

/*
 * Greets the server, and takes its first answer, which is never ANSWER_FAILED. Returns the socket, or -1 with `answer`
 * holding the error.
 */
int connect_to_session(Arena *arena, const char *state, const char *name, const Greeting *greeting, Answer *answer);
/* The same, for a session that is started if it must be. The wait ends when `cancellation` (or -1) is readable. */
int connect_or_start(Arena *arena, const Start *start, const Greeting *greeting, int cancellation, Answer *answer);

bool receive_answer(Arena *arena, int server, const char *name, Answer *answer);
/* For the server and its workers. A client that has gone needs no answer, and a slow one gets none. */
void send_answer(int client, const Answer *answer);
/* The channel on which they read what a client sends. */
Channel clients_channel(int client);
