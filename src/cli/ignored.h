/* Which of a sandbox's changes git ignores. Git is asked, in a jail, about a folder that has only the ignore files. */
#pragma once

#include "session/session.h"
#include "store/sandbox.h"

/* The rules are those that the sandbox sees, with the caller's own ignore file. What git tracks is never ignored. */
bool find_ignored(Sandbox *sandbox, const RunOptions *options, Map *ignored, Error *error);
