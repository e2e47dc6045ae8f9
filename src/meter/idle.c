#include "meter/idle.h"

#include "base/units.h"

#include <time.h>

/* 0 if one of them has gone. */
static uint64_t cpu_nanoseconds_of(IdList members)
{
    uint64_t total = 0;
    FOR_EACH (member, members) {
        clockid_t clock = 0;
        struct timespec used;
        if (clock_getcpuclockid(*member, &clock) != 0 || clock_gettime(clock, &used) != 0)
            return 0;
        total += (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
    }
    return total;
}

/* A new process needs one that runs. The count shows one that was born while the list was made. */
double seconds_still(Stillness *stillness, const Jail *jail, size_t count)
{
    if (stillness->cpu_nanoseconds && stillness->members.count == count &&
        stillness->cpu_nanoseconds == cpu_nanoseconds_of(stillness->members))
        return monotonic_now() - stillness->since;
    arena_free(&stillness->arena);
    stillness->members = list_members(&stillness->arena, jail);
    stillness->cpu_nanoseconds = cpu_nanoseconds_of(stillness->members);
    stillness->since = monotonic_now();
    return 0;
}
