/* Limits that a cgroup enforces on the whole session, and that a command can meet between two of the meter's samples.
 */
#pragma once

#include "session/state.h"

typedef struct {
    uint64_t memory_kills;
    uint64_t refused_forks;
} Pressure;

Pressure measure_pressure(const Run *session);
/* A command that has failed is to blame for what was reached while it ran. */
void blame_for_pressure(const Run *session, Pressure before, Outcome *outcome);
