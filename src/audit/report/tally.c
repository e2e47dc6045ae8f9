#include "audit/report/tally.h"

#include <stdlib.h>

enum { EXAMPLE_BYTES = 100 };

Count *count_one(Counts *counts, const char *name, const char *example)
{
    Count *count = map_get(&counts->by_name, name);
    if (!count) {
        count = NEW(counts->arena, Count);
        *count = (Count){arena_string(counts->arena, name), 0,
                         text_copy(counts->arena, utf8_prefix(text_trim(text_of(example)), EXAMPLE_BYTES))};
        map_put(counts->arena, &counts->by_name, count->name, count);
        LIST_ADD(counts->arena, &counts->counts, count);
    }
    count->count++;
    return count;
}

static int compare_counts(const void *first, const void *second)
{
    const Count *a = *(Count *const *)first;
    const Count *b = *(Count *const *)second;
    return a->count == b->count ? strcmp(a->name, b->name) : a->count < b->count ? 1 : -1;
}

void sort_counts(Counts *counts)
{
    if (counts->counts.count)
        qsort(counts->counts.items, counts->counts.count, sizeof(Count *), compare_counts);
}
