/*
 * A session holds its sandbox's lock for as long as it lives. The file STATE/sandboxes/.NAME.session, which no role can
 * reach, names it, and carries two more locks: one says that it lives, and with the other the session and the commands
 * that work beside it take turns. Both are lost when the process closes any descriptor of that file.
 */
#pragma once

#include "store/sandbox.h"

/* For the session, which has the sandbox's lock. Opens `mark`. */
bool mark_create(Sandbox *sandbox, const char *session, Error *error);
/* Opens `mark`, if there is such a file. */
bool mark_open(Sandbox *sandbox);
/* The name of the session, if it lives and is another process; or NULL. */
const char *mark_session(const Sandbox *sandbox);

/* Fails with EAGAIN if another process has the turn for longer than that, and with ECANCELED. */
bool mark_take_turn(const Sandbox *sandbox, double patience, int cancellation);
void mark_end_turn(const Sandbox *sandbox);
/* For the holder of the sandbox's lock: lets no more commands join, waits for the last, and removes the file. */
bool mark_remove(Sandbox *sandbox, double patience, int cancellation);
