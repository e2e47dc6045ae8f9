#include "fallback/peers.h"

#include "fallback/members.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sys/resource.h>
#include <unistd.h>

/* A group never spans sessions, and the payload has its own. */
static bool is_members_group(const Gate *gate, Arena *arena, pid_t group)
{
    IdList members = list_members(arena, &gate->members);
    FOR_EACH (member, members)
        if (getpgid(*member) == group)
            return true;
    return false;
}

static int judge(const Gate *gate, const Caller *caller, pid_t id, bool may_be_group)
{
    if (id < -1 && id != INT32_MIN && may_be_group)
        return is_members_group(gate, caller->arena, -id) ? GO_ON : ESRCH;
    return !id || is_member(gate->members.init, id) ? GO_ON : ESRCH;
}

int act_on_process(Gate *gate, const Caller *caller)
{
    const __u64 *arguments = caller->arguments;
    CallKind kind = caller->call->kind;
    if (kind == CALL_ON_PROCESS_BY_NICE || kind == CALL_ON_PROCESS_BY_IO)
        return (int)arguments[0] == (kind == CALL_ON_PROCESS_BY_NICE ? PRIO_PROCESS : IOPRIO_WHO_PROCESS)
                   ? judge(gate, caller, (pid_t)arguments[1], false)
                   : EPERM;
    if (kind == CALL_FCNTL)
        return (int)arguments[1] == F_SETOWN      ? judge(gate, caller, (pid_t)arguments[2], true)
               : (int)arguments[1] == F_SETOWN_EX ? EPERM
                                                  : GO_ON;
    return judge(gate, caller, (pid_t)arguments[0], kind == CALL_KILL);
}
