#include "session/live/pressure.h"

#include <signal.h>
#include <sys/statfs.h>

Pressure measure_pressure(const Run *session)
{
    const Jail *jail = &session->jail;
    struct statfs space;
    return (Pressure){cgroup_count(&jail->cgroup, "memory.events", "oom_kill"),
                      cgroup_count(&jail->cgroup, "pids.events", "max"),
                      !session->plan.scratch_folder && fstatfs(jail->handles[HANDLE_SCRATCH], &space) == 0 &&
                          (space.f_blocks - space.f_bfree) * (uint64_t)space.f_bsize >= session->plan.scratch_bytes};
}

void blame_for_pressure(const Run *session, Pressure before, Outcome *outcome)
{
    const Limits *limits = &session->submission.policy->limits;
    if (outcome->status != STATUS_FAILED)
        return;
    Pressure now = measure_pressure(session);
    if (now.memory_kills > before.memory_kills && outcome->exit_code == EXIT_SIGNAL_BASE + SIGKILL)
        outcome_decide(outcome, REASON_MEMORY, "ran out of memory; the limit is %s (--memory)",
                       describe_size(outcome->arena, limits->memory));
    if (now.refused_forks > before.refused_forks)
        outcome_decide(outcome, REASON_PROCESSES, TOO_MANY_THREADS, session->plan.tasks, limits->processes);
    if (now.is_disk_full && !before.is_disk_full)
        outcome_decide(outcome, REASON_DISK, "filled the scratch space; the limit is %s (--disk)",
                       describe_size(outcome->arena, limits->disk));
}
