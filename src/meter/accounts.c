#include "meter/accounts.h"

#include "base/fd.h"
#include "base/units.h"
#include "meter/disk.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define PARKING_SECONDS 1
#define MARK_SECONDS 0.25
/* A killed command's processes are nobody's for a moment, and another must not be blamed for them. */
#define DYING_SECONDS 1

#define FOR_EACH_OPEN(account, accounts)                                                              \
    for (Account *account = (accounts)->items; account < (accounts)->items + COMMANDS_MAX; account++) \
        if (account->worker)

static void lock(Accounts *accounts)
{
    if (pthread_mutex_lock(&accounts->lock) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

static void unlock(Accounts *accounts)
{
    if (pthread_mutex_unlock(&accounts->lock) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

Account *accounts_open(Accounts *accounts, pid_t reaper, Reporter *worker, bool *must_wake)
{
    lock(accounts);
    Account *account = accounts->count < COMMANDS_MAX ? accounts->items : NULL;
    while (account && account->worker)
        account++;
    *must_wake = account && accounts->is_parked;
    if (account) {
        *account = (Account){worker, reaper, .opened_at = monotonic_now(), .alive_at = monotonic_now()};
        accounts->count++;
        accounts->is_parked = false;
    }
    unlock(accounts);
    return account;
}

void accounts_close(Accounts *accounts, Account *account)
{
    lock(accounts);
    account->worker = NULL;
    accounts->count--;
    accounts->last_open = monotonic_now();
    unlock(accounts);
}

double accounts_next_sample(Accounts *accounts, double delay)
{
    double now = monotonic_now();
    double oldest = now;
    lock(accounts);
    FOR_EACH_OPEN (account, accounts)
        oldest = fmin(oldest, account->opened_at);
    bool is_parked = accounts->is_parked = !accounts->count && now > accounts->last_open + PARKING_SECONDS;
    unlock(accounts);
    return is_parked ? INFINITY : oldest + delay;
}

static int compare_to_process(const void *id, const void *process)
{
    return *(const pid_t *)id - ((const Process *)process)->id;
}

/* init comes last in the list, and the others are in the order of their ids. */
static const Process *parent_of(ProcessList processes, const Process *process)
{
    return bsearch(&process->parent, processes.items, processes.count - 1, sizeof *process, compare_to_process);
}

/* A stray looks like one of ours, for the moment until it is killed. */
void find_reapers(const Members *members, ProcessList processes)
{
    FOR_EACH (process, processes) {
        const Process *top = process;
        const Process *below = NULL;
        /* Ids that were given out again while the list was read could make a ring. */
        size_t steps = processes.count;
        for (const Process *parent; steps-- && (parent = parent_of(processes, top)); top = parent)
            below = top;
        /* Without namespaces the spawner stands between init and the reapers. */
        const Process *reaper = members->has_own_network ? top : below;
        if (top->parent != members->init)
            continue;
        process->reaper = reaper ? reaper->id : 0;
        if (process != top && process != reaper)
            continue;
        process->is_init = true;
        process->anonymous = process->in_shared_files = process->resident = 0;
    }
}

static void find_accounts_reapers(Accounts *accounts, const Members *members, ProcessList processes)
{
    bool lacks_one = false;
    FOR_EACH_OPEN (account, accounts)
        lacks_one = lacks_one || !account->reaper_here;
    for (const Process *process = processes.items; lacks_one && process < processes.items + processes.count;
         process++) {
        long id = process->reaper != process->id ? 0
                  : members->has_own_network     ? status_number(process->id, "NSpid")
                                                 : process->id;
        FOR_EACH_OPEN (account, accounts)
            account->reaper_here = id && account->reaper == id ? process->id : account->reaper_here;
    }
}

/* Shared pages count for each process, so no command is said to use more than all do. */
static void add_up(Account *account, const Subject *subject, ProcessList processes)
{
    Usage usage = {.disk = subject->usage.disk};
    account->threads = 0;
    account->is_busy = false;
    FOR_EACH (process, processes) {
        if (!account->reaper_here || process->reaper != account->reaper_here)
            continue;
        usage.cpu_seconds += process->cpu_seconds;
        usage.memory += process->resident;
        usage.processes += process->is_alive && !process->is_init;
        account->threads += process->threads;
        account->is_busy = account->is_busy || process->is_runnable;
    }
    usage.cpu_seconds = fmax(usage.cpu_seconds, account->usage.cpu_seconds);
    usage.memory = MIN(usage.memory, subject->usage.memory);
    account->usage = usage;
    account->alive_at = usage.processes ? monotonic_now() : account->alive_at;
}

/* A process's figure includes that of the children which it has reaped. */
static uint64_t bytes_written(const Account *account, ProcessList processes)
{
    uint64_t total = 0;
    FOR_EACH (process, processes) {
        SCOPED_ARENA arena = {0};
        Text figures;
        const char *line =
            process->reaper == account->reaper_here && !process->is_init &&
                    read_file(&arena, AT_FDCWD, arena_format(&arena, "%d/io", process->id), KIB, &figures)
                ? strstr(figures.start, "wchar:")
                : NULL;
        total += line ? strtoull(line + strlen("wchar:"), NULL, 10) : 0;
    }
    return total;
}

static void mark_writes(Accounts *accounts, const Subject *subject, ProcessList processes)
{
    if (subject->reason || monotonic_now() < accounts->next_mark)
        return;
    FOR_EACH_OPEN (account, accounts)
        if (subject->usage.disk <= accounts->marked_disk)
            account->written_before = bytes_written(account, processes);
    accounts->marked_disk = subject->usage.disk;
    accounts->next_mark = monotonic_now() + MARK_SECONDS;
}

static uint64_t share_of(const Account *account, Reason reason, ProcessList processes)
{
    if (reason == REASON_PROCESSES)
        return (uint64_t)account->usage.processes * account->threads;
    if (reason != REASON_DISK)
        return account->usage.memory;
    uint64_t written = bytes_written(account, processes);
    return written - MIN(written, account->written_before);
}

/*
 * For a full disk to which no living process has visibly written. A command that has just ended is about to answer for
 * its own writes. Otherwise, if the disk fills further, the writer is still there.
 */
static bool has_unseen_writer(Accounts *accounts, const Subject *subject, uint64_t noise)
{
    /* A figure below the allowance is from an excess that has been settled since. */
    if (accounts->unblamed_disk < subject->disk_allowance) {
        accounts->unblamed_disk = subject->usage.disk;
        accounts->unblamed_since = monotonic_now();
    }
    FOR_EACH_OPEN (account, accounts)
        if (!account->usage.processes && monotonic_now() < account->alive_at + DYING_SECONDS)
            return false;
    /* One look can miss the writes of a process that exits during it. */
    return subject->usage.disk >= accounts->unblamed_disk + noise &&
           monotonic_now() > accounts->unblamed_since + PASSING_SECONDS;
}

/* The worker may be held up by its client, so the kill does not depend on it. */
static bool blame(Accounts *accounts, const Subject *subject, ProcessList processes, Reporter *server)
{
    Account *culprit = NULL;
    uint64_t most = 0;
    FOR_EACH_OPEN (account, accounts) {
        uint64_t share = share_of(account, subject->reason, processes);
        if (account->usage.processes && (!culprit || share > most)) {
            culprit = account;
            most = share;
        }
    }
    uint64_t noise = MIN(MIB, subject->disk_allowance / 8);
    if (!culprit || (subject->reason == REASON_DISK && most < noise && !has_unseen_writer(accounts, subject, noise)))
        return false;
    Report limit = {REPORT_LIMIT, .reason = subject->reason, .text = subject->excess.message,
                    .bytes = (uint64_t)culprit->reaper};
    culprit->blamed_at = monotonic_now();
    report_if_room(culprit->worker, limit);
    report(server, limit);
    return true;
}

bool accounts_settle(Accounts *accounts, Subject *subject, ProcessList processes, Reporter *server)
{
    bool awaits_death = false;
    lock(accounts);
    find_accounts_reapers(accounts, &subject->members, processes);
    FOR_EACH_OPEN (account, accounts) {
        add_up(account, subject, processes);
        report_if_room(account->worker, (Report){REPORT_SAMPLE, .usage = account->usage, .is_busy = account->is_busy});
        awaits_death =
            awaits_death ||
            (account->blamed_at && (account->usage.processes || monotonic_now() < account->blamed_at + DYING_SECONDS));
    }
    mark_writes(accounts, subject, processes);
    /* A culprit's account can close after its processes were measured. Then this look still counts them. */
    bool is_stale = accounts->had_culprit && subject->reason != REASON_DISK;
    bool is_blamed = awaits_death || (subject->reason && !is_stale && blame(accounts, subject, processes, server));
    accounts->had_culprit = is_blamed;
    if (is_blamed || subject->reason != REASON_DISK) {
        accounts->unblamed_disk = 0;
        disk_allow(subject, subject->reason == REASON_DISK);
    }
    unlock(accounts);
    return awaits_death;
}
