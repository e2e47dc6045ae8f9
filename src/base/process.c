#include "base/process.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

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

const char *nonempty_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

long status_number(pid_t thread, const char *label)
{
    SCOPED_ARENA arena = {0};
    Text status;
    const char *line =
        read_file(&arena, AT_FDCWD, arena_format(&arena, "%s%d/status", proc_folder(), thread), MIB, &status)
            ? strstr(status.start, arena_format(&arena, "\n%s:", label))
            : NULL;
    return line ? strtol(memrchr(line, '\t', strcspn(line + 1, "\n") + 1), NULL, 10) : 0;
}

void add_children(Arena *arena, pid_t parent, IdList *members)
{
    SCOPED_ARENA scratch = {0};
    StringList threads = folder_names(&scratch, arena_format(&scratch, "%s%d/task", proc_folder(), parent));
    FOR_EACH (thread, threads) {
        Text text;
        if (!read_file(&scratch, AT_FDCWD,
                       arena_format(&scratch, "%s%d/task/%s/children", proc_folder(), parent, *thread), 4 * MIB, &text))
            continue;
        StringList ids = list_split(&scratch, text.start, " \n");
        FOR_EACH (id, ids)
            LIST_ADD(arena, members, (pid_t)strtol(*id, NULL, 10));
    }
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
