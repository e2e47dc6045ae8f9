#include "gate/trace.h"

#include "base/process.h"

#include <errno.h>

enum { TRACERS_MAX = 100000 };

static void remember(Gate *gate, const char *id)
{
    if (map_get(&gate->common->tracers, id))
        return;
    gate->common->tracer_count++;
    map_put(&gate->common->arena, &gate->common->tracers, arena_string(&gate->common->arena, id), gate);
}

/*
 * With this option a thread waits for its tracer even after SIGKILL, so a ring of such tracers could never be ended.
 * None can form if a tracer is not traced itself, and its target has not asked before. The first rule covers children
 * that inherit the option, and the second covers calls that we have allowed and the kernel has not yet made.
 */
int gate_trace(Gate *gate, const Caller *caller)
{
    Arena *arena = caller->arena;
    /* The payload names threads by the ids of its own namespace. An exec gives a thread its process's id. */
    long thread = status_number(caller->thread, gate->operations->has_namespaces ? "NSpid" : "Pid");
    long process = status_number(caller->thread, gate->operations->has_namespaces ? "NStgid" : "Tgid");
    if (!thread || !process)
        return ESRCH;
    if (status_number(caller->thread, "TracerPid") || gate->common->tracer_count >= TRACERS_MAX ||
        map_get(&gate->common->tracers, arena_format(arena, "%d", (pid_t)caller->arguments[1])))
        return NOT_HANDLED;
    remember(gate, arena_format(arena, "%ld", thread));
    remember(gate, arena_format(arena, "%ld", process));
    return GO_ON;
}
