#include "session/terminal.h"

#include "base/fd.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* In xterm's terms: the normal screen, plain text, a cursor, plain keys, and no reports of mouse, focus or pasting. */
static const char USUAL_SCREEN[] = "\033[?1047l\033[0m\033[?25h\033[?1l\033>"
                                   "\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1004l\033[?2004l";

struct winsize terminal_size(void)
{
    struct winsize size = {0};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && ioctl(fd, TIOCGWINSZ, &size) != 0; fd++)
        continue;
    return size.ws_row && size.ws_col ? size : (struct winsize){USUAL_ROWS, USUAL_COLUMNS};
}

/* The kernel tells the payload of a change. */
static bool copy_size(int master)
{
    struct winsize size = terminal_size();
    return ioctl(master, TIOCSWINSZ, &size) == 0;
}

/*
 * A mode that a pager or the shell has set since is left alone, as the one that we saved may be the pager's.
 * The answers to the payload's queries may still be unread, and must not reach the caller's shell as typing.
 */
static void restore(const Terminal *terminal, bool was_killed)
{
    struct termios now;
    if (tcgetattr(STDIN_FILENO, &now) != 0 || now.c_lflag != terminal->raw.c_lflag ||
        now.c_oflag != terminal->raw.c_oflag)
        return;
    if (was_killed && isatty(STDOUT_FILENO))
        (void)write_all(STDOUT_FILENO, text_of(USUAL_SCREEN));
    /* This fails only if the terminal has hung up. */
    (void)TEMP_FAILURE_RETRY(tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->usual));
}

/* It has a group of its own, so that it outlives a kill of ours. */
static _Noreturn void restore_if_orphaned(const Terminal *terminal, int pipe)
{
    int kept[] = {STDIN_FILENO, STDOUT_FILENO, pipe};
    sigset_t all;
    if (sigfillset(&all) == 0 && sigprocmask(SIG_SETMASK, &all, NULL) == 0 && setpgid(0, 0) == 0 &&
        close_all_but(kept, COUNT_OF(kept)) && read(pipe, &(char){0}, 1) == 0)
        restore(terminal, true);
    _exit(0);
}

static bool start_restorer(Terminal *terminal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    SCOPED_FD theirs = ends[0];
    terminal->restorers_pipe = ends[1];
    terminal->restorer = fork();
    if (terminal->restorer == 0)
        restore_if_orphaned(terminal, theirs);
    return terminal->restorer > 0;
}

static bool take_over(Terminal *terminal)
{
    if (tcgetattr(STDIN_FILENO, &terminal->usual) != 0 || tcsetattr(*terminal->master, TCSANOW, &terminal->usual) != 0)
        return false;
    terminal->raw = terminal->usual;
    cfmakeraw(&terminal->raw);
    terminal->is_raw = start_restorer(terminal) && tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->raw) == 0;
    return terminal->is_raw;
}

bool terminal_is_anothers(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool terminal_open(Terminal *terminal, const int *master, Error *error)
{
    sigset_t signals;
    *terminal = NO_TERMINAL;
    terminal->master = master;
    return (sigemptyset(&signals) == 0 && sigaddset(&signals, SIGWINCH) == 0 && sigaddset(&signals, SIGCONT) == 0 &&
            sigprocmask(SIG_BLOCK, &signals, NULL) == 0 &&
            (terminal->signals = signalfd(-1, &signals, SFD_CLOEXEC)) >= 0 && copy_size(*master) &&
            (!isatty(STDIN_FILENO) || take_over(terminal))) ||
           fail_errno(error, "cannot relay the terminal");
}

void terminal_watch(Terminal *terminal, Loop *loop)
{
    loop_watch(loop, terminal->signals, POLLIN, &terminal->has_signal);
}

/* A failure here means that a terminal has hung up, which ends the run in its own way. */
void terminal_serve(const Terminal *terminal)
{
    struct signalfd_siginfo signal;
    if (!terminal->has_signal || !read_exactly(terminal->signals, &signal, sizeof signal))
        return;
    /* While we were stopped, the shell has set its own mode. */
    if (signal.ssi_signo == SIGCONT && terminal->is_raw && !terminal_is_anothers())
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->raw);
    (void)copy_size(*terminal->master);
}

void terminal_close(Terminal *terminal, bool was_killed)
{
    if (terminal->is_raw)
        restore(terminal, was_killed);
    if (terminal->restorer > 0 && kill(terminal->restorer, SIGKILL) == 0)
        (void)await_child(terminal->restorer);
    fd_close(&terminal->restorers_pipe);
    fd_close(&terminal->signals);
}
