/* Tells that none of the jail's processes has run, far more cheaply than a look at them. */
#pragma once

#include "meter/members.h"

/* Zero-initialise it, and free its arena. */
typedef struct {
    Arena arena;
    IdList members;
    uint64_t cpu_nanoseconds;
    double since;
} Stillness;

/* 0 if one has run since the last call. `count` is how many there were at a look after that call. */
double seconds_still(Stillness *stillness, const Jail *jail, size_t count);
