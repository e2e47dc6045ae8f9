#include "base/units.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    const char *name;
    double factor;
} Unit;

static const Unit SIZE_UNITS[] = {
    {"", 1},        {"b", 1},        {"k", 0x1p10}, {"kb", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20},
    {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}, {0},
};
static const Unit TIME_UNITS[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {0}};
static const Unit NO_UNIT[] = {{"", 1}, {0}};

static bool parse_quantity(const char *text, const Unit *units, double *quantity)
{
    char *end = NULL;
    double number = strtod(text, &end);
    /* strtod also takes signs, exponents, hexadecimal and "inf". */
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    end += strspn(end, " ");
    for (const Unit *unit = units; unit->name; unit++) {
        if (strcasecmp(end, unit->name) == 0) {
            *quantity = number * unit->factor;
            return *quantity < 0x1p53;
        }
    }
    return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    double quantity = 0;
    if (!parse_quantity(text, SIZE_UNITS, &quantity))
        return false;
    *bytes = (uint64_t)quantity;
    return true;
}

bool parse_duration(const char *text, double *seconds)
{
    return parse_quantity(text, TIME_UNITS, seconds);
}

bool parse_number(const char *text, double *number)
{
    return parse_quantity(text, NO_UNIT, number);
}

const char *format_size(Arena *arena, uint64_t bytes)
{
    static const char *const suffixes[] = {"", "k", "m", "g"};
    size_t step = 0;
    for (; step + 1 < COUNT_OF(suffixes) && bytes && bytes % KIB == 0; step++)
        bytes /= KIB;
    return arena_format(arena, "%" PRIu64 "%s", bytes, suffixes[step]);
}

const char *describe_size(Arena *arena, uint64_t bytes)
{
    if (bytes < KIB)
        return arena_format(arena, "%" PRIu64 " bytes", bytes);
    uint64_t unit = bytes < MIB ? KIB : MIB;
    return arena_format(arena, "%" PRIu64 " %s", (bytes + unit - 1) / unit, unit == KIB ? "KiB" : "MiB");
}

double monotonic_now(void)
{
    struct timespec now;
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        abort();
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int milliseconds_until(double deadline)
{
    return (int)fmin(fmax(ceil((deadline - monotonic_now()) * 1000), 0), 1e9);
}
