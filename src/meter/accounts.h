/*
 * A session's limits hold for all its commands together. An account says what one of them uses, for its records, and
 * to tell which is to blame when a limit is passed. The gate's threads open and close accounts; the meter fills them.
 */
#pragma once

#include "jail/reporter.h"
#include "meter/processes.h"
#include "meter/subject.h"

typedef struct {
    Reporter *worker;  /* NULL in a free place */
    pid_t reaper;      /* its id in the jail */
    pid_t reaper_here; /* as we see it; 0 until it is found */
    double opened_at;
    double alive_at; /* when it last had processes */
    Usage usage;
    unsigned threads;
    bool is_busy;
    double blamed_at;        /* or 0 */
    uint64_t written_before; /* when the scratch space was last seen not to grow */
} Account;

typedef struct {
    pthread_mutex_t lock;
    Account items[COMMANDS_MAX];
    unsigned count;
    double last_open; /* when there last was an account */
    bool is_parked;   /* the meter waits until it is woken */
    double next_mark;
    uint64_t marked_disk;
    bool had_culprit;       /* at the last look */
    uint64_t unblamed_disk; /* what it held when it was first seen over the limit, with nobody to blame; or 0 */
    double unblamed_since;
} Accounts;

#define NO_ACCOUNTS ((Accounts){PTHREAD_MUTEX_INITIALIZER})

/* NULL if there is no room. `must_wake` says that the meter was parked. */
Account *accounts_open(Accounts *accounts, pid_t reaper, Reporter *worker, bool *must_wake);
void accounts_close(Accounts *accounts, Account *account);
/* No sample is needed before the oldest command has run for `delay`. It is never, if the meter now counts as parked. */
double accounts_next_sample(Accounts *accounts, double delay);

/* Gives each process its reaper, and marks those that are ours. */
void find_reapers(const Members *members, ProcessList processes);

/*
 * Sends each worker its sample. If the subject has passed a limit, the command that uses most is told so, and `server`
 * is asked to have it killed. Returns whether one that was blamed is still there.
 */
bool accounts_settle(Accounts *accounts, Subject *subject, ProcessList processes, Reporter *server);
