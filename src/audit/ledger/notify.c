#include "audit/ledger/notify.h"

#include "base/fd.h"
#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <unistd.h>

/* It starts in the state folder: in the workspace, it could find a program that a payload has put there. */
static bool detach(const char *folder, Text line)
{
    int input = memfd_create("alert", 0);
    int log = chdir(folder) == 0 ? open("alerts.log", O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600) : -1;
    return input >= 0 && log >= 0 && write_all(input, line) && lseek(input, 0, SEEK_SET) == 0 && setsid() >= 0 &&
           dup2(input, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
           close_all_but((int[]){0, 1, 2}, 3);
}

static pid_t start_shell(const char *command)
{
    posix_spawnattr_t how;
    sigset_t all;
    sigset_t none;
    pid_t shell = -1;
    char *argv[] = {(char *)"sh", (char *)"-c", (char *)command, NULL};
    bool is_started =
        sigfillset(&all) == 0 && sigemptyset(&none) == 0 && posix_spawnattr_init(&how) == 0 &&
        posix_spawnattr_setflags(&how, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK) == 0 &&
        posix_spawnattr_setsigdefault(&how, &all) == 0 && posix_spawnattr_setsigmask(&how, &none) == 0 &&
        posix_spawn(&shell, "/bin/sh", NULL, &how, argv, environ) == 0;
    return is_started ? shell : -1;
}

static void run_command(const AlertSettings *settings)
{
    SCOPED_ARENA arena = {0};
    const char *now = format_time(&arena, calendar_now());
    pid_t shell = start_shell(settings->command);
    struct pollfd end = {shell < 0 ? -1 : pidfd_open(shell, 0), POLLIN};
    if (shell < 0)
        warn_user("%s: cannot start the alert command", now);
    else if (poll(&end, 1, (int)(settings->command_timeout * 1000)) <= 0)
        warn_user("%s: the alert command %s", now,
                  kill(-shell, SIGKILL) == 0 ? "took too long, and was killed" : "cannot be killed");
    else if (await_child(shell) != 0)
        warn_user("%s: the alert command failed", now);
}

void notify_operator(const char *state, const AlertSettings *settings, Text line)
{
    if (!settings->command)
        return;
    pid_t child = fork();
    if (child == 0) {
        pid_t orphan = detach(state, line) ? fork() : -1;
        if (orphan == 0)
            run_command(settings);
        _exit(orphan < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    if (child < 0 || await_child(child) != 0)
        warn_user("cannot start the alert command");
}
