/* The one hint of a run that has failed because of the jail. */
#pragma once

#include "session/state.h"

/* Sets the outcome's `hint`, or leaves it NULL. Call it while the checker is still there. */
void find_hint(Run *run);
