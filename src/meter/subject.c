#include "meter/subject.h"

#include "base/units.h"

bool has_lasted(double *since, bool holds)
{
    double now = monotonic_now();
    *since = !holds ? 0 : *since ? *since : now;
    return holds && now - *since > PASSING_SECONDS;
}
