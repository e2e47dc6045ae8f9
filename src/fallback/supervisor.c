#include "fallback/supervisor.h"

#include "base/fd.h"
#include "base/loop.h"
#include "jail/filter.h"
#include "jail/orphans.h"
#include "jail/payload.h"
#include "jail/spawner.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t spawner;
/* No signal tells init that it has adopted a process, so the spawner does. */
static int adoptions = -1;

static void announce_strays(void)
{
    if (eventfd_write(adoptions, 1) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

/* It has no filter, so the payload must not be able to trace it. */
static _Noreturn void become_spawner(Init *init, uint64_t other_tasks)
{
    Error error;
    bool is_confined = init->ruleset.fd >= 0;
    if (!((setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 &&
           prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0) ||
          fail_errno(&error, "cannot detach the session's spawner")) ||
        !keep_cores(init->plan->cores, &error) || !set_limits(init->plan, other_tasks, &error) ||
        (is_confined && !ruleset_enter(&init->ruleset, &error)))
        report_failure(&init->front, &error);
    spawner_serve(init, &(Spawning){SHARES_HOST, !is_confined, announce_strays});
}

static bool is_adopted(pid_t child)
{
    return child != spawner;
}

static bool is_spawner_at_work(void)
{
    siginfo_t change = {0};
    return waitid(P_PID, (id_t)spawner, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 && !change.si_pid;
}

_Noreturn void supervise_spawner(Init *init, uint64_t other_tasks, void (*kill_all)(void))
{
    Loop loop = NEW_LOOP;
    Error error;
    int deaths = init_open_deaths();
    adoptions = eventfd(0, EFD_CLOEXEC);
    spawner = deaths < 0 || adoptions < 0 ? -1 : fork();
    if (spawner == 0)
        become_spawner(init, other_tasks);
    if (spawner < 0 && !fail_errno(&error, "cannot start the session's spawner"))
        report_failure(&init->front, &error);
    for (size_t handle = 0; handle < HANDLE_COUNT; handle++)
        fd_close(&init->handles[handle]);
    for (bool goes_on = true; goes_on;) {
        short has_hung_up = 0;
        short has_death = 0;
        short has_adopted = 0;
        struct signalfd_siginfo death;
        /* The orders are the spawner's. With no event asked for, poll still says when the front has let go. */
        loop_watch(&loop, init->front.socket, 0, &has_hung_up);
        loop_watch(&loop, deaths, POLLIN, &has_death);
        loop_watch(&loop, adoptions, POLLIN, &has_adopted);
        goes_on = loop_wait(&loop) && !has_hung_up && (!has_death || read_exactly(deaths, &death, sizeof death)) &&
                  (!has_adopted || eventfd_read(adoptions, &(eventfd_t){0}) == 0) && is_spawner_at_work();
        while (goes_on && end_children(is_adopted))
            continue;
    }
    kill_all();
    _exit(0);
}
