#include "base/process.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_WAIT_MICROSECONDS = 5000 };

static const int CANCELLING[] = {SIGINT, SIGTERM, SIGHUP};

pid_t fork_connected(int *socket)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    SCOPED_FD parents = ends[0];
    SCOPED_FD childs = ends[1];
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || getppid() != parent))
        _exit(EXIT_JAILEXEC_FAILED);
    if (child >= 0)
        *socket = fd_take(child ? &parents : &childs);
    return child;
}

int await_child(pid_t child)
{
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child ? status : -1;
}

bool end_child(pid_t child)
{
    return kill(child, SIGKILL) == 0 && await_child(child) >= 0;
}

long status_number(pid_t thread, const char *label)
{
    SCOPED_ARENA arena = {0};
    Text status;
    const char *line = read_file(&arena, AT_FDCWD, arena_format(&arena, "/proc/%d/status", thread), MIB, &status)
                           ? strstr(status.start, arena_format(&arena, "\n%s:", label))
                           : NULL;
    return line ? strtol(memrchr(line, '\t', strcspn(line + 1, "\n") + 1), NULL, 10) : 0;
}

static bool is_one_of_many;

void leave_cores_to_the_kernel(void)
{
    is_one_of_many = true;
}

bool chooses_cores(void)
{
    return !is_one_of_many;
}

bool move_aside(pid_t child)
{
    cpu_set_t others;
    int ours = sched_getcpu();
    if (ours < 0 || sched_getaffinity(0, sizeof others, &others) != 0)
        return false;
    CPU_CLR((size_t)ours, &others);
    return is_one_of_many || !CPU_COUNT(&others) || sched_setaffinity(child, sizeof others, &others) == 0;
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

bool interrupt_waits(bool is_on)
{
    static bool is_handled;
    struct timeval interval = {0, is_on ? LONGEST_WAIT_MICROSECONDS : 0};
    is_handled = is_handled || sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0;
    return is_handled && setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL) == 0;
}

void close_foreign(int *socket)
{
    int cause = errno;
    if (*socket >= 0 && interrupt_waits(true)) {
        fd_close(socket);
        (void)interrupt_waits(false);
    }
    errno = cause;
}

int open_cancellation(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t index = 0; index < COUNT_OF(CANCELLING); index++) {
        struct sigaction inherited;
        if (sigaction(CANCELLING[index], NULL, &inherited) != 0)
            return -1;
        /* What the caller ignores, as nohup does, stays ignored. */
        if (inherited.sa_handler != SIG_IGN || CANCELLING[index] == SIGTERM)
            sigaddset(&signals, CANCELLING[index]);
    }
    return sigprocmask(SIG_BLOCK, &signals, NULL) == 0 ? signalfd(-1, &signals, SFD_CLOEXEC) : -1;
}

int cancelling_signal(void)
{
    sigset_t pending;
    if (sigpending(&pending) != 0)
        return SIGTERM;
    for (size_t index = 0; index < COUNT_OF(CANCELLING); index++)
        if (sigismember(&pending, CANCELLING[index]) == 1)
            return CANCELLING[index];
    return 0;
}
