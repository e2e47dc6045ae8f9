#include "session/watch.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"
#include "session/ending.h"
#include "session/relaying.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

/*
 * The gate's last walk of the scratch space can take long. But a gate that keeps reporting must not delay the front for
 * ever.
 */
enum { FINISHING_TICKS_MAX = 600 };

typedef enum {
    RUNNING,
    SETTLING,  /* the first process has exited, and others remain */
    STOPPING,  /* the gate lists the remaining processes */
    KILLING,   /* init kills them */
    FINISHING, /* the gate and the relay send their last reports */
} Phase;

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    Loop loop;
    Streams streams;
    Reports reports;
    Relaying relay;
    int steering; /* -1 once it has ended */
    Phase phase;
    double start;
    double deadline;
    double exited_at;
    double next_tick;
    unsigned silent_ticks; /* since the last sign of what the phase waits for */
    unsigned finishing_ticks;
    uint64_t largest_process_bytes;
    double earlier_cpu_seconds;
    bool has_failed_to_start;
} Watcher;

/* Takes the CPU time from the cgroup, and ends the run if the kernel has enforced a limit there. */
static void ask_cgroup(const Watcher *watcher)
{
    const Cgroup *cgroup = &watcher->watch->jail->cgroup;
    const Limits *limits = watcher->streams.setup->limits;
    Outcome *outcome = watcher->outcome;
    outcome->peak.cpu_seconds =
        fmax(outcome->peak.cpu_seconds, (double)cgroup_count(cgroup, "cpu.stat", "usage_usec") / 1e6);
    if (cgroup_count(cgroup, "memory.events", "oom_kill")) {
        outcome->peak.memory = MAX(outcome->peak.memory, limits->memory);
        outcome_decide(outcome, REASON_MEMORY, "ran out of memory; the limit is %s (--memory)",
                       describe_size(outcome->arena, limits->memory));
    }
    if (cgroup_count(cgroup, "pids.events", "max"))
        outcome_decide(outcome, REASON_PROCESSES, TOO_MANY_THREADS, watcher->watch->plan->tasks, limits->processes);
}

static void time_out(const Watcher *watcher)
{
    outcome_refuse(watcher->outcome, timeout_refusal(watcher->outcome->arena, watcher->streams.setup->limits));
}

/* init exits by itself a little after the deadline, so losing it then counts as a timeout. */
static void serve_init(Watcher *watcher)
{
    JailEvent event;
    Error error;
    bool has_event = jail_next_event(watcher->watch->jail, &event, &error);
    ask_cgroup(watcher);
    if (!has_event && monotonic_now() >= watcher->deadline)
        time_out(watcher);
    else if (!has_event)
        outcome_decide(watcher->outcome, REASON_HOST, "%s", error.message);
    if (watcher->outcome->reason || watcher->phase != RUNNING)
        return;
    if (event.kind == JAIL_NOT_STARTED) {
        watcher->has_failed_to_start = true;
        note_failed_start(watcher->watch, &watcher->streams, event.number);
        return;
    }
    if (!watcher->has_failed_to_start) {
        Usage *peak = &watcher->outcome->peak;
        note_exit(watcher->watch, watcher->outcome, event.number);
        peak->cpu_seconds = fmax(peak->cpu_seconds, event.cpu_seconds - watcher->earlier_cpu_seconds);
        watcher->largest_process_bytes = event.largest_process_bytes;
    }
    watcher->phase = SETTLING;
    watcher->exited_at = watcher->reports.active_at = monotonic_now();
}

static void begin_phase(Watcher *watcher, Phase phase)
{
    Error error;
    watcher->phase = phase;
    watcher->silent_ticks = 0;
    if (phase == KILLING && !jail_end_command(watcher->watch->jail, &error))
        outcome_decide(watcher->outcome, REASON_HOST, "%s", error.message);
    if (phase == STOPPING || phase == FINISHING)
        reports_end(&watcher->reports, phase == STOPPING ? ORDER_STOP : ORDER_FINISH);
    if (phase == FINISHING)
        relaying_finish(&watcher->relay, fmax(watcher->deadline - monotonic_now(), 0));
}

static double settling_deadline(const Watcher *watcher)
{
    return fmin(watcher->exited_at + LINGERING_SECONDS, watcher->deadline);
}

static void advance(Watcher *watcher)
{
    const Reports *reports = &watcher->reports;
    bool is_empty = watcher->watch->jail->is_empty;
    if (watcher->phase == RUNNING && monotonic_now() >= watcher->deadline)
        time_out(watcher);
    else if (watcher->phase == SETTLING && !is_empty &&
             (reports->quiet_at >= reports->active_at + SETTLING_SECONDS ||
              monotonic_now() >= settling_deadline(watcher)))
        begin_phase(watcher, STOPPING);
    else if (watcher->phase == STOPPING && reports->has_leftovers)
        begin_phase(watcher, is_empty ? FINISHING : KILLING);
    else if ((watcher->phase == SETTLING || watcher->phase == KILLING) && is_empty)
        begin_phase(watcher, FINISHING);
}

static void tick(Watcher *watcher)
{
    const Watch *watch = watcher->watch;
    if (watcher->phase <= SETTLING)
        watch->on_sample(watch->reports.context, monotonic_now() - watcher->start, &watcher->reports.usage);
    watcher->next_tick = monotonic_now() + TICK_SECONDS;
    errno = ETIMEDOUT;
    watcher->finishing_ticks += watcher->phase == FINISHING;
    if (!watcher->reports.has_finished &&
        (++watcher->silent_ticks > SILENT_TICKS_MAX || watcher->finishing_ticks > FINISHING_TICKS_MAX))
        outcome_lose(watcher->outcome, watcher->phase == KILLING ? "jail's init" : "gate");
}

static void serve_gate(Watcher *watcher)
{
    bool had_sample = watcher->reports.samples;
    unsigned long samples = watcher->reports.samples;
    reports_serve_gate(&watcher->reports);
    /* While an order waits for its answer, the meter's samples do not count as a sign of life. */
    if (watcher->phase != STOPPING && watcher->phase != KILLING)
        watcher->silent_ticks = 0;
    if (watcher->reports.samples != samples)
        ask_cgroup(watcher);
    if (watcher->reports.samples && !had_sample)
        watcher->next_tick = 0;
}

static void serve_steering(Watcher *watcher)
{
    SCOPED_ARENA arena = {0};
    Channel channel = steering_channel(watcher->steering);
    Steering steering = {0};
    if (!channel_receive(&channel, &arena, code_steering, &steering) ||
        !channel_send(&channel, code_errno, &(int){streams_steer(&watcher->streams, &steering)}))
        watcher->steering = -1;
}

static void turn(Watcher *watcher)
{
    const Watch *watch = watcher->watch;
    Loop *loop = &watcher->loop;
    short has_event = 0;
    short has_report = 0;
    short is_cancelled = 0;
    short is_steered = 0;
    loop_watch(loop, watch->jail->is_empty ? -1 : watch->jail->init.socket, POLLIN, &has_event);
    loop_watch(loop, watcher->reports.has_finished ? -1 : watch->jail->gate.channel.socket, POLLIN, &has_report);
    loop_watch(loop, watch->cancellation, POLLIN, &is_cancelled);
    loop_watch(loop, watcher->phase <= SETTLING ? watcher->steering : -1, POLLIN, &is_steered);
    streams_watch(&watcher->streams, loop);
    reports_watch(&watcher->reports, loop);
    relaying_watch(&watcher->relay, loop);
    loop_wake_at(loop, watcher->next_tick);
    if (watcher->phase <= SETTLING)
        loop_wake_at(loop, watcher->phase == RUNNING ? watcher->deadline : settling_deadline(watcher));
    if (!loop_wait(loop))
        outcome_decide(watcher->outcome, REASON_HOST, "cannot wait for the payload: %m");

    if (is_cancelled)
        outcome_cancel(watcher->outcome, cancelling_signal());
    if (is_steered)
        serve_steering(watcher);
    if (streams_serve(&watcher->streams))
        watcher->reports.active_at = monotonic_now();
    relaying_serve(&watcher->relay);
    reports_serve_checker(&watcher->reports);
    if (has_report && !watcher->outcome->reason)
        serve_gate(watcher);
    if (has_event && !watcher->outcome->reason)
        serve_init(watcher);
    if (!watcher->outcome->reason && monotonic_now() >= watcher->next_tick)
        tick(watcher);
    if (!watcher->outcome->reason)
        advance(watcher);
}

GateSetup gate_setup(const Watch *watch)
{
    const Jail *jail = watch->jail;
    const Policy *policy = watch->reports.check->policy;
    GateSetup setup = {.limits = policy->limits,
                       .disk = watch->disk,
                       .argv = watch->reports.is_interpreter ? (StringList){0} : watch->reports.argv,
                       .folder = watch->plan->start,
                       .allowed_hosts = policy->reachable_hosts,
                       .denied_hosts = policy->denied_hosts,
                       .is_audit_only = watch->reports.is_audit_only,
                       .wants_bases = watch->reports.on_touch,
                       .has_cgroup = jail->cgroup.exists,
                       .landlock_version = jail->landlock_version,
                       .began = watch->began,
                       .earlier_cpu_seconds = jail->cpu_seconds,
                       .root = jail->handles[HANDLE_ROOT],
                       .scratch = jail->handles[HANDLE_SCRATCH],
                       .listener = jail->handles[HANDLE_LISTENER],
                       .relay = -1,
                       .notes = -1};
    if (ioctl(jail->handles[HANDLE_TERMINAL], TIOCGPTN, &setup.terminal_number) != 0)
        setup.terminal_number = -1;
    return setup;
}

static void begin_gate(Watcher *watcher, int relay, int notes)
{
    Order order = {ORDER_BEGIN_GATE, gate_setup(watcher->watch)};
    order.gate.relay = relay;
    order.gate.notes = notes;
    if (!channel_send(&watcher->watch->jail->gate.channel, code_order, &order))
        outcome_lose(watcher->outcome, "gate");
}

void watch_run(const Watch *watch, Outcome *outcome)
{
    double start = monotonic_now();
    Watcher watcher = {watch,
                       outcome,
                       NEW_LOOP,
                       .steering = watch->steering,
                       .start = start,
                       .deadline = start + watch->streams.limits->timeout,
                       .next_tick = start + TICK_SECONDS,
                       .earlier_cpu_seconds = watch->jail->cpu_seconds};
    SCOPED_FD notes = reports_open(&watcher.reports, &watch->reports, &watch->jail->gate.channel, outcome);
    SCOPED_FD relay = relaying_open(&watcher.relay, watch->jail, watch->waiting_relay, &watcher.reports);
    relaying_publish(&watcher.relay, watch->publication);
    /* A terminal needs its size and its mode before the payload starts. */
    streams_open(&watcher.streams, &watch->streams, watch->jail, outcome);
    if (!outcome->reason)
        begin_gate(&watcher, relay, notes);
    fd_close(&relay);
    fd_close(&notes);
    while (!outcome->reason && !(watcher.reports.has_finished && relaying_is_over(&watcher.relay)))
        turn(&watcher);
    if (outcome->reason) {
        reports_await_move(&watcher.reports);
        jail_kill(watch->jail);
        reports_drain(&watcher.reports);
    }
    ask_cgroup(&watcher);
    note_brief_usage(outcome, watcher.largest_process_bytes);
    relaying_close(&watcher.relay);
    reports_close(&watcher.reports);
    outcome->seconds = monotonic_now() - start;
    streams_close(&watcher.streams);
    loop_free(&watcher.loop);
}
