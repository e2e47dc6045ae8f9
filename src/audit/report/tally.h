/* Counts by name, in the order in which the names first came. */
#pragma once

#include "base/map.h"
#include "base/text.h"

typedef struct {
    const char *name;
    size_t count;
    const char *example; /* the first */
} Count;

/* Set `arena` and leave the rest zero. */
typedef struct {
    Arena *arena;
    Map by_name;
    LIST_OF(Count *) counts;
} Counts;

/* Copies what it keeps. */
Count *count_one(Counts *counts, const char *name, const char *example);
/* The largest first, and then by name. */
void sort_counts(Counts *counts);
