/*
 * The caller's side of --tty. Its terminal is put in raw mode, so that every key goes to the jail's own terminal, which
 * does the echoing and sends the signals. The payload never holds the caller's.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"

#include <sys/ioctl.h>
#include <sys/types.h>
#include <termios.h>

enum { USUAL_ROWS = 24, USUAL_COLUMNS = 80 };

typedef struct {
    const int *master; /* of the jail's terminal, which is -1 once it has hung up; NULL without --tty */
    int signals;       /* that tell of a new size, or of our own continuing */
    short has_signal;
    bool is_raw;
    struct termios usual;
    struct termios raw;
    pid_t restorer; /* puts the usual mode back if we are killed */
    int restorers_pipe;
} Terminal;

#define NO_TERMINAL ((Terminal){.signals = -1, .restorers_pipe = -1})

/* Of the caller's, or the usual one. */
struct winsize terminal_size(void);
/* Whether we are a background job. We ignore SIGTTOU, so the kernel would let us change the mode all the same. */
bool terminal_is_anothers(void);
/* Whether or not this succeeds, end with terminal_close. */
bool terminal_open(Terminal *terminal, const int *master, Error *error);
void terminal_watch(Terminal *terminal, Loop *loop);
void terminal_serve(const Terminal *terminal);
/* A payload that was killed had no chance to leave its screen or to show the cursor, so that is done for it. */
void terminal_close(Terminal *terminal, bool was_killed);
