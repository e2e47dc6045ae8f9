/* Whether code may run, by the check and by approval. */
#pragma once

#include "session/state.h"

/* Returns false if the host cannot check at all; code that breaks the checker is refused. */
bool check_request(Run *run);
bool is_refused(const Run *run);
/* Asks for approval if need be, and decides the outcome if the answer is no. */
bool may_run(Run *run);
