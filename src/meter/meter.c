#include "meter/meter.h"

#include "base/fd.h"
#include "base/units.h"
#include "meter/disk.h"
#include "meter/idle.h"
#include "meter/memory.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

/* One core fills huge pages about this fast. The next sample is due before that could pass the limit by OVERSHOOT. */
#define FASTEST_ALLOCATION (16.0 * GIB)
#define OVERSHOOT (16.0 * MIB)
#define FIRST_INTERVAL 0.005
#define LONGEST_INTERVAL 0.025
#define LONGEST_SLEEP 0.5

/* A shim such as pyenv's briefly needs this many more. */
enum { EXTRA_PROCESSES = 4, CORES_THAT_FILL_THE_BUS = 8, STACK_BYTES = 4 * 1024 * 1024 };

struct Meter {
    Channel to_meter; /* the gate's end */
    pthread_mutex_t notifying;
    Accounts accounts; /* all that follows is the thread's until it has ended */
    pthread_t thread;
    Channel to_gate;
    Reporter *front;
    Subject subject;
    DiskMeter disk;
    MemoryMeter memory;
    IdleClock idle;
    double next_sample;
    double last_sample;
    bool is_busy; /* some process was runnable then */
    Arena last_arena;
    ProcessList last_processes;
    size_t last_member_count;
    double seen_cpu_seconds; /* summed sample by sample */
    double crowded_since;
};

/* The time of a child whose parent ignores SIGCHLD is added to no one's, so what was seen of it is kept here. */
static double cpu_seconds_seen(Meter *meter, ProcessList processes)
{
    size_t earlier = 0;
    ProcessList last = meter->last_processes;
    FOR_EACH (process, processes) {
        if (process->is_init)
            continue;
        while (earlier < last.count && last.items[earlier].id < process->id)
            earlier++;
        double before =
            earlier < last.count && last.items[earlier].id == process->id ? last.items[earlier].own_cpu_seconds : 0;
        meter->seen_cpu_seconds += fmax(0, process->own_cpu_seconds - before);
    }
    arena_free(&meter->last_arena);
    meter->last_processes = (ProcessList){0};
    FOR_EACH (process, processes)
        if (!process->is_init)
            LIST_ADD(&meter->last_arena, &meter->last_processes,
                     (Process){.id = process->id, .own_cpu_seconds = process->own_cpu_seconds});
    return meter->seen_cpu_seconds;
}

static void count_processes(Meter *meter, ProcessList processes)
{
    Subject *subject = &meter->subject;
    Usage *usage = &subject->usage;
    unsigned tasks = 0;
    double cpu_seconds = -subject->setup->earlier_cpu_seconds;
    usage->processes = 0;
    meter->is_busy = false;
    FOR_EACH (process, processes) {
        tasks += process->threads;
        cpu_seconds += process->cpu_seconds;
        usage->processes += process->is_alive && !process->is_init;
        meter->is_busy = meter->is_busy || process->is_runnable;
    }
    cpu_seconds = fmax(cpu_seconds, cpu_seconds_seen(meter, processes));
    usage->cpu_seconds = fmax(usage->cpu_seconds, cpu_seconds);
    unsigned limit = subject->setup->limits.processes;
    if (has_lasted(&meter->crowded_since, usage->processes > limit) || usage->processes > limit + EXTRA_PROCESSES)
        pass_limit(subject, REASON_PROCESSES, "ran %u processes at once; the limit is %u (--processes)",
                   usage->processes, limit);
    if (tasks >= subject->plan->tasks)
        pass_limit(subject, REASON_PROCESSES, TOO_MANY_THREADS, tasks, limit);
    if (cpu_seconds > subject->plan->cpu_seconds)
        pass_limit(subject, REASON_CPU, TOO_MUCH_CPU, cpu_seconds, subject->plan->cpu_seconds);
}

static void plan_next_sample(Meter *meter, double least_interval)
{
    const Subject *subject = &meter->subject;
    double rate = FASTEST_ALLOCATION * MIN(subject->plan->cores, CORES_THAT_FILL_THE_BUS);
    double room = (double)subject->setup->limits.memory - (double)meter->memory.at_most + OVERSHOOT;
    meter->next_sample = monotonic_now() + fmin(fmax(room / rate, least_interval), LONGEST_INTERVAL);
}

/* In a session a limit ends one command, and measuring goes on. What that command held must not count against the next.
 */
static void settle_accounts(Meter *meter, ProcessList processes)
{
    Subject *subject = &meter->subject;
    bool awaits_death = accounts_settle(&meter->accounts, subject, processes, meter->front);
    if (awaits_death || subject->reason) {
        meter->crowded_since = meter->memory.doubtful_since = 0;
        meter->memory.wants_count = true;
    }
    subject->reason = REASON_NONE;
}

/* The disk walk and the descriptor count call this while they run, so it must start neither. */
static void take_sample(Meter *meter)
{
    SCOPED_ARENA arena = {0};
    Subject *subject = &meter->subject;
    ProcessList processes = {0};
    uint64_t before = meter->memory.at_most;
    meter->last_sample = monotonic_now();
    if (!list_processes(&arena, &subject->members, &processes))
        pass_limit(subject, REASON_HOST, "cannot measure the payload: %m");
    if (subject->plan->is_session)
        find_reapers(&subject->members, processes);
    meter->last_member_count = processes.count - MIN(processes.count, 1);
    count_processes(meter, processes);
    memory_sample(&meter->memory, subject, processes,
                  disk_sample(&meter->disk, subject, meter->memory.descriptors.in_scratch));
    /* While memory grows fast, the next sample is not put off to save CPU time. */
    plan_next_sample(meter,
                     meter->memory.at_most > before + MIB ? 0 : WORK_SHARE * (monotonic_now() - meter->last_sample));
    if (subject->plan->is_session && subject->reason != REASON_HOST)
        settle_accounts(meter, processes);
    else if (!subject->reason)
        report(meter->front, (Report){REPORT_SAMPLE, .usage = subject->usage, .is_busy = meter->is_busy});
}

static bool sample_if_due(void *context)
{
    Meter *meter = context;
    if (monotonic_now() < meter->next_sample)
        return !meter->subject.reason;
    take_sample(meter);
    return !meter->subject.reason && poll(&(struct pollfd){meter->to_gate.socket, 0}, 1, 0) == 0;
}

/*
 * Some limits count only after they have been passed for PASSING_SECONDS. A jail that has been idle for longer can
 * change only when a peer fills its buffers, so it is sampled rarely.
 */
static bool is_asleep(Meter *meter)
{
    size_t count = meter->last_member_count;
    double idle = meter->is_busy || !count ? 0 : seconds_idle(&meter->idle, &meter->subject.members, count);
    bool is_overdue = monotonic_now() >= meter->last_sample + LONGEST_SLEEP;
    if (count && (!idle || is_overdue))
        meter->memory.wants_count = true;
    return idle > 2 * PASSING_SECONDS && !is_overdue;
}

static void measure(Meter *meter)
{
    if (meter->subject.plan->is_session) {
        meter->next_sample = accounts_next_sample(&meter->accounts, FIRST_INTERVAL);
        if (monotonic_now() < meter->next_sample)
            return;
    }
    if (is_asleep(meter)) {
        plan_next_sample(meter, 0);
        return;
    }
    meter->next_sample = monotonic_now() + OVERSHOOT / FASTEST_ALLOCATION;
    memory_count_descriptors(&meter->memory, &meter->subject);
    disk_walk_if_due(&meter->disk, &meter->subject);
    take_sample(meter);
}

typedef enum { NOTICE_ACCOUNT, NOTICE_MEMFD, NOTICE_IPC, NOTICE_END, NOTICE_DISK } NoticeKind;

/* A message from the gate to the meter. The answer has the same shape. */
typedef struct {
    NoticeKind kind;
    int memfd;
    uint64_t bytes;
    int result;
} Notice;

static void code_notice(Codec *codec, void *value)
{
    Notice *notice = value;
    CODE_ENUM(codec, notice->kind, NOTICE_DISK);
    code_fd(codec, &notice->memfd);
    CODE_INTEGER(codec, notice->bytes);
    CODE_INTEGER(codec, notice->result);
}

/* A call that has passed a limit gets no answer, so that the payload does nothing more. In a session it just fails. */
static bool serve_gate(Meter *meter)
{
    SCOPED_ARENA arena = {0};
    Notice notice = {0};
    if (!channel_receive(&meter->to_gate, &arena, code_notice, &notice)) {
        if (errno != EPIPE)
            pass_limit(&meter->subject, REASON_HOST, "cannot measure the payload: %m");
        return false;
    }
    if (notice.kind == NOTICE_MEMFD)
        notice.result = memfds_add(&meter->memory.memfds, notice.memfd);
    else if (notice.kind == NOTICE_DISK)
        disk_expect(&meter->disk, &meter->subject, notice.bytes);
    else if (notice.kind == NOTICE_END)
        disk_settle(&meter->disk, &meter->subject, notice.bytes, meter->memory.descriptors.in_scratch);
    meter->memory.wants_count = meter->memory.wants_count || notice.kind == NOTICE_MEMFD;
    meter->memory.has_ipc = meter->memory.has_ipc || notice.kind == NOTICE_IPC;
    meter->next_sample = fmin(meter->next_sample, monotonic_now() + (notice.kind ? INFINITY : FIRST_INTERVAL));
    fd_close(&notice.memfd);
    if (meter->subject.plan->is_session && meter->subject.reason == REASON_DISK) {
        notice.result = ENOSPC;
        meter->subject.reason = REASON_NONE;
        meter->disk.promised_bytes = 0;
    }
    return !meter->subject.reason && channel_send(&meter->to_gate, code_notice, &notice);
}

static void report_excess(const Meter *meter)
{
    const Subject *subject = &meter->subject;
    if (!subject->reason)
        return;
    report(meter->front, (Report){REPORT_SAMPLE, .usage = subject->usage, .is_busy = true});
    report(meter->front, (Report){REPORT_LIMIT, .reason = subject->reason, .text = subject->excess.message});
}

static void *keep_measuring(void *context)
{
    Meter *meter = context;
    disk_begin(&meter->disk, &meter->subject);
    while (!meter->subject.reason && (!channel_has_message(&meter->to_gate, meter->next_sample) || serve_gate(meter)))
        if (monotonic_now() >= meter->next_sample)
            measure(meter);
    report_excess(meter);
    return NULL;
}

Meter *meter_start(Arena *arena, const JailPlan *plan, const GateSetup *setup, Members members, Reporter *front)
{
    Meter *meter = NEW(arena, Meter);
    pthread_attr_t attributes;
    *meter = (Meter){.to_meter = TRUSTING_CHANNEL(-1),
                     .notifying = PTHREAD_MUTEX_INITIALIZER,
                     .accounts = NO_ACCOUNTS,
                     .to_gate = TRUSTING_CHANNEL(-1),
                     .front = front,
                     .subject = {plan, setup, members, setup->disk.limit, .may_go_on = sample_if_due, .context = meter},
                     .memory.has_ipc = setup->listener < 0 && !plan->is_session,
                     .next_sample = monotonic_now() + FIRST_INTERVAL};
    return channel_pair(&meter->to_meter.socket, &meter->to_gate.socket) && !(errno = pthread_attr_init(&attributes)) &&
                   !(errno = pthread_attr_setstacksize(&attributes, STACK_BYTES)) &&
                   !(errno = pthread_create(&meter->thread, &attributes, keep_measuring, meter))
               ? meter
               : NULL;
}

static int notify(Meter *meter, Notice notice)
{
    SCOPED_ARENA arena = {0};
    if (pthread_mutex_lock(&meter->notifying) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    bool is_answered = channel_send(&meter->to_meter, code_notice, &notice) &&
                       channel_receive(&meter->to_meter, &arena, code_notice, &notice);
    int result = is_answered ? notice.result : errno;
    if (pthread_mutex_unlock(&meter->notifying) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    return result;
}

Account *meter_open_account(Meter *meter, pid_t reaper, Reporter *worker)
{
    bool must_wake = false;
    Account *account = accounts_open(&meter->accounts, reaper, worker, &must_wake);
    if (must_wake && notify(meter, (Notice){NOTICE_ACCOUNT, -1}) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    return account;
}

void meter_close_account(Meter *meter, Account *account)
{
    accounts_close(&meter->accounts, account);
}

bool meter_is_disk_full(Meter *meter, uint64_t written_bytes)
{
    return notify(meter, (Notice){NOTICE_END, -1, written_bytes}) == ENOSPC;
}

int meter_add_memfd(Meter *meter, int memfd)
{
    return notify(meter, (Notice){NOTICE_MEMFD, memfd});
}

int meter_expect_ipc(Meter *meter)
{
    return notify(meter, (Notice){NOTICE_IPC, -1});
}

int meter_expect_disk(Meter *meter, uint64_t bytes)
{
    return notify(meter, (Notice){NOTICE_DISK, -1, bytes});
}

/* The last walk can be long, and the front takes a long silence for a failure. */
static bool show_life(void *context)
{
    Meter *meter = context;
    if (monotonic_now() >= meter->next_sample) {
        report(meter->front, (Report){REPORT_ACTIVE});
        meter->next_sample = monotonic_now() + LONGEST_SLEEP;
    }
    return true;
}

void meter_finish(Meter *meter)
{
    Subject *subject = &meter->subject;
    fd_close(&meter->to_meter.socket);
    if (pthread_join(meter->thread, NULL) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    fd_close(&meter->to_gate.socket);
    memory_close(&meter->memory);
    arena_free(&meter->last_arena);
    arena_free(&meter->idle.arena);
    subject->may_go_on = show_life;
    uint64_t whole = disk_walk(&meter->disk, subject) ? meter->disk.walked_bytes : 0;
    (void)disk_sample(&meter->disk, subject, 0);
    report_excess(meter);
    report(meter->front, (Report){REPORT_FINISHED, .usage.disk = subject->usage.disk, .bytes = whole});
}
