#include "session/live/pressure.h"

#include <signal.h>

Pressure measure_pressure(const Run *session)
{
    const Jail *jail = &session->jail;
    return (Pressure){cgroup_count(&jail->cgroup, "memory.events", "oom_kill"),
                      cgroup_count(&jail->cgroup, "pids.events", "max")};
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
}
