/* Tells that none of the jail's processes has run, far more cheaply than a sample. */
#pragma once

#include "meter/members.h"

#include <stdint.h>

/* Zero-initialise it, and free its arena. */
typedef struct {
    Arena arena;
    IdList members;
    uint64_t cpu_nanoseconds;
    double since;
} IdleClock;

/* 0 if one has run since the last call. `count` is how many there were at a sample after that call. */
double seconds_idle(IdleClock *idle, const Members *members, size_t count);
