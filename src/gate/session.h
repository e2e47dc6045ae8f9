/* A session's gate has a thread for each command, which talks to that command's worker. One meter serves all. */
#pragma once

#include "gate/gate.h"

/* `jail` is set up for the session as a whole, and has no listener. It ends the process when the front lets go. */
_Noreturn void gate_serve_session(const Gate *jail);
