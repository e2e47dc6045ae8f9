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

/* If no known process has run, none can have forked. One that began while the list was made changes `count`. */
double seconds_idle(IdleClock *idle, const Members *members, size_t count)
{
    if (idle->cpu_nanoseconds && idle->members.count == count &&
        idle->cpu_nanoseconds == cpu_nanoseconds_of(idle->members))
        return monotonic_now() - idle->since;
    arena_free(&idle->arena);
    idle->members = list_members(&idle->arena, members);
    idle->cpu_nanoseconds = cpu_nanoseconds_of(idle->members);
    idle->since = monotonic_now();
    return 0;
}
