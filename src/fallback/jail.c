/* The front's side. */
#include "fallback/jail.h"

#include "base/process.h"
#include "jail/orphans.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool build(Arena *arena, Jail *jail, const Building *building, Error *error)
{
    (void)arena;
    return jail_send(&jail->gate.channel, &(JailOrder){JAIL_PLAN, building->cgroup, .plan = *building->plan}, error);
}

/* Should init be killed, the payload's processes come to us. */
static bool adopt_orphans(Error *error)
{
    return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0 || fail_errno(error, "cannot stand in for the jail's init");
}

/* The payload has more filters than we do, and its own session. A role has the first, but not the second. */
static bool is_payloads(pid_t child)
{
    return getsid(child) != getsid(0) &&
           status_number(child, "Seccomp_filters") > status_number(getpid(), "Seccomp_filters");
}

/* init must live to kill the rest, which it does when its channel ends. It is our child once the gate has gone. */
static void kill_all(Jail *jail)
{
    Error error;
    pid_t gates_group = jail->gate.id;
    bool has_adopted = adopt_orphans(&error);
    /* This fails only if the channel is closed already. */
    (void)shutdown(jail->init.socket, SHUT_RDWR);
    (void)role_kill(&jail->gate);
    /* Before the gate has named its init there is no payload, but there may be an init, in the gate's group. */
    if (!jail->last_process)
        (void)TEMP_FAILURE_RETRY(waitpid(-gates_group, NULL, 0));
    int status = jail->last_process ? await_child(jail->last_process) : 0;
    while (status && end_children(is_payloads))
        continue;
    if (!has_adopted || prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) != 0)
        warn_user("cannot end the jail: %m");
}

const JailOperations WITHOUT_NAMESPACES = {.build = build, .prepare_command = adopt_orphans, .kill = kill_all};
