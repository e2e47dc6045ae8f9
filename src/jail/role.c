#include "jail/role.h"

#include "base/fd.h"
#include "base/process.h"
#include "jail/capabilities.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A role that takes longer over one message counts as lost. */
#define MESSAGE_SECONDS 10

enum { ROLE_SOCKET = STDIN_FILENO };

typedef struct {
    const Role *role;
    int socket;
    bool keeps_capabilities;
    int failure;
} Launch;

/*
 * Blocks all signals, because Ctrl-C reaches the caller's whole process group and only the front should act on it.
 * stdout and stderr become the read end of a pipe, so writes fail. They are not /dev/null, because a descriptor of the
 * host's /dev/null would let a role fchmod that file.
 */
__attribute__((no_sanitize("address"))) static bool detach(int socket)
{
    sigset_t all;
    int ends[2];
    return sigfillset(&all) == 0 && sigprocmask(SIG_SETMASK, &all, NULL) == 0 && dup2(socket, ROLE_SOCKET) >= 0 &&
           close_range(ROLE_SOCKET + 1, ~0U, 0) == 0 && pipe(ends) == 0 && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
}

/*
 * /proc/self/exe is the very file that we were started from. Without /proc, the path that started us is used: that is
 * enough for a check, though no jail can be built.
 */
__attribute__((no_sanitize("address"))) static void start_again(char *const argv[])
{
    execve("/proc/self/exe", argv, (char *[]){NULL});
    if (errno == ENOENT)
        execve((const char *)getauxval(AT_EXECFN), argv, (char *[]){NULL}); // NOLINT(performance-no-int-to-ptr)
}

/*
 * The child shares the front's memory until the exec, so it can store the cause of a failure there. It is not
 * instrumented: after a successful exec it never returns, and AddressSanitizer would leave its stack poisoned for the
 * next role.
 */
__attribute__((no_sanitize("address"))) static int execute(void *argument)
{
    Launch *launch = argument;
    if (detach(launch->socket) && (!launch->keeps_capabilities || keep_capabilities_across_exec()))
        start_again((char *[]){(char *)launch->role->name, (char *)launch->role->variant, NULL});
    launch->failure = errno;
    return ROLE_NOT_STARTED;
}

bool role_start(const Role *role, int namespaces, RoleProcess *process)
{
    static alignas(16) char stack[16384];
    SCOPED_FD ours = -1;
    SCOPED_FD theirs = -1;
    assert(!process->id);
    if (!channel_pair(&ours, &theirs))
        return false;
    Launch launch = {role, theirs, namespaces & CLONE_NEWUSER};
    pid_t id = clone(execute, stack + sizeof stack, namespaces | CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
    if (id < 0)
        return false;
    *process = (RoleProcess){id, {fd_take(&ours), role->message_limit, MESSAGE_SECONDS}};
    if (launch.failure) {
        (void)role_stop(process);
        errno = launch.failure;
    }
    return !launch.failure;
}

int role_kill(RoleProcess *process)
{
    if (!process->id)
        return -1;
    /* Root without CAP_KILL cannot signal a role that has another id. Closing its channel makes that role exit. */
    if (kill(process->id, SIGKILL) != 0)
        fd_close(&process->channel.socket);
    int status = await_child(process->id);
    if (status < 0)
        warn_user("cannot end a process of ours: %m");
    process->id = 0;
    return status;
}

int role_stop(RoleProcess *process)
{
    bool is_running = process->id;
    int status = role_kill(process);
    if (is_running)
        fd_close(&process->channel.socket);
    return status;
}

bool role_lost(const char *name, Error *error)
{
    return fail_as(error, ERROR_ROLE_LOST, "lost the %s: %s", name,
                   errno == EPIPE       ? "it ended without a report"
                   : errno == EBADMSG   ? "it sent a message that makes no sense"
                   : errno == ETIMEDOUT ? "it does not answer"
                                        : strerror(errno));
}

/* Ends with _exit, because the libraries' exit handlers would make calls that the role's filter forbids. */
void role_run_if_named(const Role *role, int argc, char **argv)
{
    if (argc != (role->variant ? 2 : 1) || !equal(argv[0], role->name) ||
        (role->variant && !equal(argv[1], role->variant)))
        return;
    _exit(prctl(PR_SET_NAME, role->name, 0, 0, 0) == 0 ? role->main(&TRUSTING_CHANNEL(ROLE_SOCKET)) : EXIT_FAILURE);
}

/*
 * A change of user clears the parent-death signal, so the signal is set only here. The front may have died before that,
 * which the poll of its socket detects.
 */
bool role_enter_filter(const Channel *front, RoleFilter filter, Error *error)
{
    return ((filter == FILTER_CLEANER || prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0) &&
            poll(&(struct pollfd){front->socket, 0}, 1, 0) == 0 && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 &&
            enter_role_filter(filter)) ||
           fail(error, "cannot install the seccomp filter (%m); use Linux 5.19 or later, built with seccomp");
}
