/* Calls that act on another process by its id. The id is in a register, so what is judged here is what goes on. */
#include "gate/gate.h"
#include "meter/members.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sys/resource.h>
#include <unistd.h>

/* A group never spans sessions, and the payload has its own. */
static bool is_members_group(const Gate *gate, Arena *arena, pid_t group)
{
    IdList members = list_members(arena, gate->watch->jail);
    FOR_EACH (member, members)
        if (getpgid(*member) == group)
            return true;
    return false;
}

static int judge(const Gate *gate, const Caller *caller, pid_t id, bool may_be_group)
{
    if (id < -1 && id != INT32_MIN && may_be_group)
        return is_members_group(gate, caller->arena, -id) ? GO_ON : ESRCH;
    return !id || is_member(gate->watch->jail, id) ? GO_ON : ESRCH;
}

int gate_peers(const Gate *gate, const Caller *caller, const char *call)
{
    const __u64 *arguments = caller->arguments;
    if (is_word_in(call, "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo prlimit64 sched_setparam "
                         "sched_setscheduler sched_setattr"))
        return judge(gate, caller, (pid_t)arguments[0], equal(call, "kill"));
    if (is_word_in(call, "setpriority ioprio_set"))
        return (int)arguments[0] == (equal(call, "setpriority") ? PRIO_PROCESS : IOPRIO_WHO_PROCESS)
                   ? judge(gate, caller, (pid_t)arguments[1], false)
                   : EPERM;
    if (equal(call, "fcntl"))
        return (int)arguments[1] == F_SETOWN      ? judge(gate, caller, (pid_t)arguments[2], true)
               : (int)arguments[1] == F_SETOWN_EX ? EPERM
                                                  : GO_ON;
    return NOT_HANDLED;
}
