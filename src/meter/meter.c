#include "meter/meter.h"

#include "base/process.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* One core fills huge pages about this fast. The next look is due before that could pass the limit by OVERSHOOT. */
#define FASTEST_ALLOCATION (16.0 * GIB)
#define OVERSHOOT (16.0 * MIB)
#define LONGEST_INTERVAL 0.025
#define LONGEST_SLEEP 1.0
#define PATIENCE 0.2

/* A shim such as pyenv's briefly needs this many more. */
enum { SPARE_PROCESSES = 4 };
enum { CORES_THAT_FILL_THE_BUS = 8 };

bool has_lasted(double *since, bool holds)
{
    double now = monotonic_now();
    *since = !holds ? 0 : *since ? *since : now;
    return holds && now - *since > PATIENCE;
}

bool meter_keep_looking(void *context)
{
    Meter *meter = context;
    double now = monotonic_now();
    if (now < meter->next_look)
        return !meter->outcome->reason;
    meter_look(meter);
    return !meter->outcome->reason && now < meter->deadline && !cancelling_signal();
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

/* What waits for time to pass has had it after a while. Only a peer outside can still fill a buffer. */
static bool is_asleep(Meter *meter)
{
    size_t count = meter->last_processes.count;
    double still = meter->is_busy || !count ? 0 : seconds_still(&meter->stillness, meter->watch->jail, count - 1);
    bool is_overdue = monotonic_now() >= meter->last_full_look + LONGEST_SLEEP;
    meter->is_survey_wanted = meter->is_survey_wanted || (count && (!still || is_overdue));
    return still > 2 * PATIENCE && !is_overdue;
}

static void measure_all(Meter *meter)
{
    SCOPED_ARENA arena = {0};
    ProcessList processes = {0};
    if (!list_processes(&arena, meter->watch->jail, &processes))
        outcome_decide(meter->outcome, REASON_HOST, "cannot measure the payload: %m");
    meter_ask_cgroup(meter);
    count_processes(meter, processes);
    meter_memory(meter, processes, meter_scratch(meter));

    Usage *peak = &meter->outcome->peak;
    peak->cpu_seconds = fmax(peak->cpu_seconds, meter->now.cpu_seconds);
    peak->memory = MAX(peak->memory, meter->now.memory);
    peak->processes = MAX(peak->processes, meter->now.processes);
}

void meter_look(Meter *meter)
{
    double rate = FASTEST_ALLOCATION * MIN(meter->watch->plan->cores, CORES_THAT_FILL_THE_BUS);
    double share_of_time = 0;
    if (!is_asleep(meter)) {
        meter->next_look = monotonic_now() + OVERSHOOT / FASTEST_ALLOCATION;
        meter_survey_holdings(meter);
        meter_walk_disk(meter, false);
        double start = meter->last_full_look = monotonic_now();
        uint64_t before = meter->now.memory;
        measure_all(meter);
        /* Memory that grows fast is worth any effort. */
        share_of_time = meter->now.memory > before + MIB ? 0 : WORK_SHARE * (monotonic_now() - start);
    }
    double room = (double)meter->watch->limits->memory - (double)meter->now.memory + OVERSHOOT;
    meter->next_look = monotonic_now() + fmin(fmax(room / rate, share_of_time), LONGEST_INTERVAL);
}

void meter_finish(Meter *meter)
{
    arena_free(&meter->holdings.arena);
    meter->holdings = (Holdings){0};
    memfds_close(&meter->memfds);
    meter_ask_cgroup(meter);
    meter_walk_disk(meter, true);
    meter_scratch(meter);
    arena_free(&meter->last_arena);
    arena_free(&meter->stillness.arena);
}
