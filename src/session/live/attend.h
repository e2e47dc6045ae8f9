/*
 * A worker while its command lives. Unlike a run in a jail of its own, a command may outlast its result, so it is
 * attended in periods, and each period has an outcome.
 */
#pragma once

#include "session/live/cell.h"
#include "session/live/outlet.h"
#include "session/live/slot.h"

typedef enum {
    PERIOD_COMMAND,   /* until the command or the cell has ended, or is to go on as a job */
    PERIOD_JOB,       /* until nothing of it is left, or the cell has ended */
    PERIOD_INTERLUDE, /* until the interpreter's next call comes */
} Period;

/* Why a cell is being interrupted. The decision waits, as the gate answers no command that has been ended. */
typedef struct {
    Refusal refusal;
    int signal; /* that the client has got, or 0 */
    double deadline;
    double next_signal;
} Interruption;

/* Start with NEW_ATTENDANCE. It must not move. */
typedef struct {
    Link *link;
    Slot slot;
    Outlet outlet;
    Cell cell;
    bool is_kept;     /* an interpreter that outlasts its cells */
    bool saves_state; /* a bash, which gets a moment for that before it is killed */
    Run *run;         /* NULL unless a command lives */
    Watch watch;
    const char *job; /* the id under which it can be steered */
    double deadline;
    bool has_exited; /* its first process */
    /* The rest is this module's own. */
    Streams streams;
    Reports reports;
    Loop loop;
    Period period;
    Interruption interruption;
    double start;
    uint64_t free_space; /* at the start, of a scratch space in memory */
    double leave_at;
    double exited_at;
    double next_tick;
    unsigned silent_ticks;
    bool has_failed_to_start;
    uint64_t largest_process_bytes;
    uint64_t written_bytes;
} Attendance;

#define NEW_ATTENDANCE(link) ((Attendance){(link), NO_SLOT, NO_OUTLET, NO_CELL, .loop = NEW_LOOP})

/* Set `run` and `watch` before each of these three. The first lets the command start. */
void attendance_begin(Attendance *attendance, bool has_relay);
/* For the next cell, or when the command goes on after its result. The gate and the counts start afresh. */
void attendance_renew(Attendance *attendance);
/* Passes on the last output, and gives back the caller's input and terminal. attendance_renew may follow. */
void attendance_pause(Attendance *attendance);

/* A command that is still running at `leave_at` is left so. One whose outcome gets a reason is killed. */
void attend(Attendance *attendance, Period period, double leave_at);
void attendance_kill(Attendance *attendance);
/* Whether any of its processes is left. */
bool attendance_lives(const Attendance *attendance);
void attendance_end(Attendance *attendance);
