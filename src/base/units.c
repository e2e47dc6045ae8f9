#include "base/units.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#define LAST_TIME 253402300799.0 /* the end of the year 9999 */

typedef struct {
    const char *name;
    double factor;
} Unit;

static const Unit SIZE_UNITS[] = {
    {"", 1},        {"b", 1},        {"k", 0x1p10}, {"kb", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20},
    {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}, {0},
};
static const Unit TIME_UNITS[] = {{"", 1},     {"ms", 0.001}, {"s", 1},     {"m", 60},
                                  {"min", 60}, {"h", 3600},   {"d", 86400}, {0}};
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

double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now_by(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        abort();
    return seconds_of(now);
}

double calendar_now(void)
{
    return now_by(CLOCK_REALTIME);
}

double file_clock_now(void)
{
    return now_by(CLOCK_REALTIME_COARSE);
}

const char *format_time(Arena *arena, double time)
{
    long long milliseconds = llround(fmin(fmax(time, 0), LAST_TIME) * 1000);
    struct tm parts;
    char seconds[32];
    if (!gmtime_r(&(time_t){milliseconds / 1000}, &parts) || !strftime(seconds, sizeof seconds, "%FT%T", &parts))
        abort();
    return arena_format(arena, "%s.%03lldZ", seconds, milliseconds % 1000);
}

bool parse_time(const char *text, double *time)
{
    struct tm parts = {0};
    char *rest = strptime(text, "%Y-%m-%d", &parts);
    double seconds = 0;
    if (rest && is_one_of(*rest, "Tt "))
        rest = strptime(rest + 1, "%H:%M", &parts);
    if (rest && *rest == ':')
        seconds = strtod(rest + 1, &rest);
    if (rest && *rest)
        rest = strptime(equal(rest, "z") ? "Z" : rest, "%z", &parts);
    long zone = parts.tm_gmtoff;
    *time = (double)(timegm(&parts) - zone) + seconds;
    return rest && !*rest && seconds >= 0 && seconds < 61;
}

const char *describe_duration(Arena *arena, double seconds)
{
    if (seconds < 120)
        return arena_format(arena, "%.3g s", seconds);
    return seconds < 3600 ? arena_format(arena, "%.0f min", ceil(seconds / 60))
                          : arena_format(arena, "%.4g h", seconds / 3600);
}

double monotonic_now(void)
{
    return now_by(CLOCK_MONOTONIC);
}

int milliseconds_until(double deadline)
{
    return (int)fmin(fmax(ceil((deadline - monotonic_now()) * 1000), 0), 1e9);
}
