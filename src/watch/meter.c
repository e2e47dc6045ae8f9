#include "watch/meter.h"

#include "base/tree.h"
#include "base/units.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <math.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Looks come closer together as the payload nears its memory limit, at about the rate that one core can allocate. */
#define FASTEST_ALLOCATION (4.0 * GIB)
#define SHORTEST_INTERVAL 0.004
#define LONGEST_INTERVAL 0.025
#define DISK_WALK_INTERVAL 0.25
/* How long a state may last that honest programs pass through. */
#define PATIENCE 0.2

/* Measuring may take one part in WORK_SHARE of the time. A shim such as pyenv's briefly needs SPARE_PROCESSES more. */
enum { WORK_SHARE = 10, SPARE_PROCESSES = 4, BLOCK_BYTES = 512, INODE_BYTES = 1024 };

static int handle(const Meter *meter, Handle which)
{
    return meter->watch->jail->handles[which];
}

static bool has_lasted(double *since, bool holds)
{
    double now = monotonic_now();
    *since = !holds ? 0 : *since ? *since : now;
    return holds && now - *since > PATIENCE;
}

typedef struct {
    uint64_t bytes;
    uint64_t limit;
    Arena *arena;
    Map linked;
    Meter *running; /* whose other limits go on being measured; NULL after the payload's death */
} DiskWalk;

static TreeStep add_blocks(const TreeEntry *entry, void *context)
{
    DiskWalk *walk = context;
    if (walk->running && monotonic_now() >= walk->running->next_look)
        meter_look(walk->running);
    if (walk->running && walk->running->outcome->reason)
        return TREE_STOP;
    if (!S_ISDIR(entry->status.st_mode) && entry->status.st_nlink > 1) {
        const char *key = arena_format(walk->arena, "%jx", (uintmax_t)entry->status.st_ino);
        if (map_get(&walk->linked, key))
            return TREE_ENTER;
        map_put(walk->arena, &walk->linked, key, walk);
    }
    walk->bytes += MAX((uint64_t)entry->status.st_blocks * BLOCK_BYTES, INODE_BYTES);
    return walk->bytes < walk->limit ? TREE_ENTER : TREE_STOP;
}

/* A walk is due from time to time, and at once when the file system has lost as much space as the payload has left. */
static void measure_on_disk(Meter *meter, Arena *arena, uint64_t free_bytes, bool is_last)
{
    double start = monotonic_now();
    uint64_t limit = meter->watch->limits->disk;
    uint64_t lost = meter->free_at_walk > free_bytes ? meter->free_at_walk - free_bytes : 0;
    if (meter->is_walking || (!is_last && start < meter->next_disk_walk && meter->walked_bytes + lost < limit))
        return;
    DiskWalk walk = {.limit = limit, .arena = arena, .running = is_last ? NULL : meter};
    meter->is_walking = true;
    int problem = tree_walk(handle(meter, HANDLE_SCRATCH), add_blocks, &walk) || errno == ECANCELED ? 0 : errno;
    meter->is_walking = false;
    /* A chmod at the wrong moment can spoil one walk, but not all of them. */
    if (has_lasted(&meter->unreadable_since, problem == EACCES) || (problem && problem != EACCES))
        outcome_decide(meter->outcome, REASON_DISK, "the scratch space cannot be measured: %s",
                       problem == ELOOP ? "its folders are nested over 2048 deep" : strerror(problem));
    meter->walked_bytes = problem ? MAX(meter->walked_bytes, walk.bytes) : walk.bytes;
    meter->free_at_walk = free_bytes;
    meter->next_disk_walk = start + fmax(DISK_WALK_INTERVAL, WORK_SHARE * (monotonic_now() - start));
}

/* Returns how much of the scratch space is memory. */
static uint64_t measure_scratch(Meter *meter, Arena *arena, uint64_t nameless_bytes, bool is_last)
{
    struct statfs space;
    Outcome *outcome = meter->outcome;
    if (fstatfs(handle(meter, HANDLE_SCRATCH), &space) != 0) {
        outcome_decide(outcome, REASON_HOST, "cannot measure the scratch space: %m");
        return 0;
    }
    bool is_on_disk = meter->watch->plan->scratch_folder;
    if (is_on_disk)
        measure_on_disk(meter, arena, space.f_bfree * (uint64_t)space.f_bsize, is_last);
    meter->now.disk =
        is_on_disk ? meter->walked_bytes + nameless_bytes : (space.f_blocks - space.f_bfree) * (uint64_t)space.f_bsize;
    outcome->peak.disk = MAX(outcome->peak.disk, meter->now.disk);

    uint64_t limit = meter->watch->limits->disk;
    if (meter->now.disk >= limit || (!is_on_disk && !space.f_ffree))
        outcome_decide(outcome, REASON_DISK, "filled the scratch space%s; the limit is %s (--disk)",
                       meter->now.disk >= limit ? "" : " with small files", describe_size(outcome->arena, limit));
    return is_on_disk ? 0 : meter->now.disk + (space.f_files - space.f_ffree) * INODE_BYTES;
}

/* Between vfork and exec, a child shows its parent's memory as its own. */
static bool may_share_parents_memory(const Process *process, ProcessList all)
{
    if (process->has_not_executed)
        FOR_EACH (other, all)
            if (other->id == process->parent)
                return other->address_space == process->address_space && other->resident == process->resident;
    return false;
}

/* Where the ids are the host's, the kernel can tell for sure, unless a container forbids asking. */
static bool shares_parents_memory(const Meter *meter, const Process *process)
{
    return process->has_not_executed && meter->watch->plan->isolation != ISOLATION_NAMESPACES &&
           syscall(SYS_kcmp, (pid_t)process->id, (pid_t)process->parent, KCMP_VM, 0, 0) == 0;
}

static void measure_memory(Meter *meter, ProcessList processes, const NamelessFiles *nameless, uint64_t in_files)
{
    uint64_t limit = meter->watch->limits->memory;
    uint64_t total = in_files;
    uint64_t doubtful = 0;
    FOR_EACH (process, processes)
        total += process->resident;

    /* That sum counts shared pages many times, so only an exact one may end a run. */
    struct stat scratch;
    if (total > limit && fstat(handle(meter, HANDLE_SCRATCH), &scratch) == 0) {
        total = in_files;
        FOR_EACH (process, processes) {
            if (shares_parents_memory(meter, process))
                continue;
            uint64_t share = process->resident ? proportional_memory(handle(meter, HANDLE_PROCESSES), process,
                                                                     scratch.st_dev, nameless)
                                               : 0;
            total += share;
            doubtful += may_share_parents_memory(process, processes) ? share : 0;
        }
    }
    bool is_over = has_lasted(&meter->doubtful_since, total > limit) || total - doubtful > limit;
    meter->now.memory = total > limit && !is_over ? total - doubtful : total;
    if (is_over)
        outcome_decide(meter->outcome, REASON_MEMORY, "used %s; the limit is %s (--memory)",
                       describe_size(meter->outcome->arena, total), describe_size(meter->outcome->arena, limit));
}

/* The time of a child whose parent ignores SIGCHLD is added to no one's, so what was seen of it is kept here. */
static double cpu_seconds_seen(Meter *meter, ProcessList processes)
{
    size_t earlier = 0;
    ProcessList last = meter->last_processes;
    FOR_EACH (process, processes) {
        if (process->is_init)
            continue;
        while (earlier < last.count && last.items[earlier].id < process->id)
            earlier++;
        double before =
            earlier < last.count && last.items[earlier].id == process->id ? last.items[earlier].own_cpu_seconds : 0;
        meter->seen_cpu_seconds += fmax(0, process->own_cpu_seconds - before);
    }
    arena_free(&meter->last_arena);
    meter->last_processes = (ProcessList){0};
    FOR_EACH (process, processes)
        LIST_ADD(&meter->last_arena, &meter->last_processes,
                 (Process){.id = process->id, .own_cpu_seconds = process->own_cpu_seconds});
    return meter->seen_cpu_seconds;
}

static void count_processes(Meter *meter, ProcessList processes)
{
    const Watch *watch = meter->watch;
    unsigned tasks = 0;
    double cpu_seconds = 0;
    meter->now.processes = 0;
    meter->is_busy = false;
    FOR_EACH (process, processes) {
        tasks += process->threads;
        cpu_seconds += process->cpu_seconds;
        meter->now.processes += process->is_alive && !process->is_init;
        meter->is_busy = meter->is_busy || process->is_runnable;
    }
    cpu_seconds = fmax(cpu_seconds, cpu_seconds_seen(meter, processes));
    meter->now.cpu_seconds = fmax(meter->now.cpu_seconds, cpu_seconds);

    unsigned limit = watch->limits->processes;
    if (has_lasted(&meter->crowded_since, meter->now.processes > limit) ||
        meter->now.processes > limit + SPARE_PROCESSES)
        outcome_decide(meter->outcome, REASON_PROCESSES, "ran %u processes at once; the limit is %u (--processes)",
                       meter->now.processes, limit);
    if (tasks >= watch->plan->tasks)
        outcome_decide(meter->outcome, REASON_PROCESSES,
                       "ran %u threads at once, all that a limit of %u processes allows (--processes)", tasks, limit);
    if (cpu_seconds > watch->plan->cpu_seconds)
        outcome_decide(meter->outcome, REASON_CPU, "used %.2f s of CPU time; the limit is %g s (--cpu times --timeout)",
                       cpu_seconds, watch->plan->cpu_seconds);
}

void meter_ask_cgroup(Meter *meter)
{
    const Watch *watch = meter->watch;
    const Cgroup *cgroup = &watch->jail->cgroup;
    Outcome *outcome = meter->outcome;
    outcome->peak.cpu_seconds =
        fmax(outcome->peak.cpu_seconds, (double)cgroup_count(cgroup, "cpu.stat", "usage_usec") / 1e6);
    if (cgroup_count(cgroup, "memory.events", "oom_kill")) {
        outcome->peak.memory = MAX(outcome->peak.memory, watch->limits->memory);
        outcome_decide(outcome, REASON_MEMORY, "ran out of memory; the limit is %s (--memory)",
                       describe_size(outcome->arena, watch->limits->memory));
    }
    if (cgroup_count(cgroup, "pids.events", "max"))
        outcome_decide(outcome, REASON_PROCESSES,
                       "ran %u threads at once, all that a limit of %u processes allows (--processes)",
                       watch->plan->tasks, watch->limits->processes);
}

void meter_look(Meter *meter)
{
    SCOPED_ARENA arena = {0};
    double start = monotonic_now();
    int proc = handle(meter, HANDLE_PROCESSES);
    ProcessList processes = {0};
    if (!list_processes(&arena, meter->watch->jail, &processes))
        outcome_decide(meter->outcome, REASON_HOST, "cannot measure the payload: %m");
    meter_ask_cgroup(meter);
    count_processes(meter, processes);

    NamelessFiles nameless = {0};
    if (meter->has_hidden_files || meter->watch->plan->scratch_folder)
        FOR_EACH (process, processes)
            add_nameless_files(&arena, proc, process, &nameless);
    uint64_t in_files = measure_scratch(meter, &arena, nameless.in_scratch, false) + nameless.in_memory +
                        (meter->has_hidden_files ? segment_memory(&arena, handle(meter, HANDLE_SEGMENTS)) : 0);
    measure_memory(meter, processes, &nameless, in_files);

    Usage *peak = &meter->outcome->peak;
    peak->cpu_seconds = fmax(peak->cpu_seconds, meter->now.cpu_seconds);
    peak->memory = MAX(peak->memory, meter->now.memory);
    peak->processes = MAX(peak->processes, meter->now.processes);

    double headroom = (double)meter->watch->limits->memory - (double)meter->now.memory;
    double interval = fmin(fmax(headroom / FASTEST_ALLOCATION, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    double now = monotonic_now();
    meter->next_look = now + fmax(interval, fmin(WORK_SHARE * (now - start), LONGEST_INTERVAL));
}

void meter_finish(Meter *meter)
{
    SCOPED_ARENA arena = {0};
    meter_ask_cgroup(meter);
    measure_scratch(meter, &arena, 0, true);
    arena_free(&meter->last_arena);
}
