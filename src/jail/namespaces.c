/*
 * The front's side of a jail with namespaces. The gate is PID 1 of one PID namespace, and init of another inside it.
 * So the gate sees the jail and nothing else, the payload cannot see the gate, and all die with the gate.
 */
#include "jail/jail.h"
#include "jail/sources.h"

#include <sched.h>

static bool assign_user(Jail *jail, unsigned user, Error *error)
{
    JailOrder order = {JAIL_USER, .user = user};
    return map_jail_ids(&jail->host, jail->gate.id, user, error) && jail_send(&jail->init, &order, error) &&
           jail_send(&jail->gate.channel, &order, error);
}

static bool build(Arena *arena, Jail *jail, const Building *building, Error *error)
{
    JailOrder part = {JAIL_PLAN, building->cgroup, .plan = *building->plan};
    part.plan.mounts = building->mounts;
    if (!jail_send(&jail->init, &part, error) || !send_sources(arena, jail, building, error))
        return false;
    if (building->plan->is_frame)
        return true;
    jail->last_process = jail->gate.id;
    return jail_send(&jail->gate.channel, &(JailOrder){JAIL_PLAN, -1, .plan = *building->plan}, error);
}

/*
 * The gate is PID 1, which can be reaped only after the rest of its namespace is gone. So this waits for the whole
 * jail.
 */
static void kill_gate(Jail *jail)
{
    (void)role_kill(&jail->gate);
}

const JailOperations WITH_NAMESPACES = {
    CLONE_NEWUSER | CLONE_NEWPID, host_identity, assign_user, build, NULL, kill_gate};
