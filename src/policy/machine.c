#include "policy/machine.h"

#include "base/fd.h"
#include "base/path.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

enum { FILE_BYTES_MAX = 65536, CORES_MAX = 8192 };

typedef double LimitReader(Arena *arena, const char *folder, bool is_v2);

static const char *content_of(Arena *arena, const char *folder, const char *name)
{
    Text content;
    return read_file(arena, AT_FDCWD, path_resolve(arena, folder, name), FILE_BYTES_MAX, &content) ? content.start : "";
}

/* A missing file, "max" and "-1" all mean that there is no limit. */
static double limit_in(const char *text)
{
    double number = strtod(text, NULL);
    return number > 0 ? number : INFINITY;
}

static double read_memory_limit(Arena *arena, const char *folder, bool is_v2)
{
    return limit_in(content_of(arena, folder, is_v2 ? "memory.max" : "memory.limit_in_bytes"));
}

static double read_cpu_limit(Arena *arena, const char *folder, bool is_v2)
{
    const char *quota = content_of(arena, folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
    if (isinf(limit_in(quota)))
        return INFINITY;
    const char *period = is_v2 ? strchrnul(quota, ' ') : content_of(arena, folder, "cpu.cfs_period_us");
    return isinf(limit_in(period)) ? INFINITY : limit_in(quota) / limit_in(period);
}

/* A container may see only its own cgroup, mounted at the root. Its path is then missing, and the walk ends there. */
static double lowest_limit(const char *root, const char *membership, const char *controller, LimitReader *read_limit)
{
    SCOPED_ARENA arena = {0};
    double lowest = INFINITY;
    StringList lines = list_split(&arena, membership, "\n");
    FOR_EACH (line, lines) {
        /* A line is "id:controllers:path". That of cgroup v2 names no controller. */
        const char *names = strchr(*line, ':');
        const char *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        bool is_v2 = path == names;
        StringList controllers = list_split(&arena, text_copy(&arena, (Text){names, (size_t)(path - names)}), ",");
        if (!is_v2 && !list_contains(controllers, controller))
            continue;
        const char *top = is_v2 ? root : path_resolve(&arena, root, controller);
        for (const char *folder = path_resolve(&arena, top, arena_format(&arena, ".%s", path + 1));
             path_within(folder, top); folder = path_parent(&arena, folder))
            lowest = fmin(lowest, read_limit(&arena, folder, is_v2));
    }
    return lowest;
}

double cgroup_memory_limit(const char *root, const char *membership)
{
    return lowest_limit(root, membership, "memory", read_memory_limit);
}

double cgroup_cpu_limit(const char *root, const char *membership)
{
    return lowest_limit(root, membership, "cpu", read_cpu_limit);
}

double machine_memory(void)
{
    SCOPED_ARENA arena = {0};
    return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                cgroup_memory_limit(CGROUP_ROOT, content_of(&arena, "/proc/self", "cgroup")));
}

double machine_cores(void)
{
    SCOPED_ARENA arena = {0};
    cpu_set_t allowed[CORES_MAX / CPU_SETSIZE];
    int count = sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
    return fmin(count, cgroup_cpu_limit(CGROUP_ROOT, content_of(&arena, "/proc/self", "cgroup")));
}
