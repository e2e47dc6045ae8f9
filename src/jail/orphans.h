/* A process tree that has no PID namespace of its own is ended from the top, by whoever adopts its orphans. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Whether we can list our children, as end_children must. */
bool can_end_children(Error *error);

/* Kills the chosen children, and reaps those that have ended. Call it again for as long as it finds any. */
bool end_children(bool (*is_chosen)(pid_t child));
