/* The tools that start and end a session. In a worker; each returns its answer, or NULL after a failure. */
#pragma once

#include "audit/record/json.h"
#include "session/front.h"

/* Both act on the session that the front's options name. The server gets the session's attachment over `control`. */
json_t *start_session(Arena *arena, const Front *front, int control, Error *error);
/* Its sandbox stays if it holds changes. */
json_t *stop_session(Arena *arena, const Front *front, Error *error);
/* Only the first half of that. A session that has ended by itself is no failure. */
bool end_session(const Front *front, Error *error);
