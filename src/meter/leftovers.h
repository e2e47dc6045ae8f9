/* The processes that are still running when the payload has exited, and are about to be killed. */
#pragma once

#include "session/watch.h"

/* Names them in the outcome, with the files of the workspace that they have open for writing. */
void note_leftovers(const Watch *watch, Outcome *outcome);
