#include "session/live/attend.h"

#include "base/fd.h"
#include "session/ending.h"
#include "session/live/connection.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/statfs.h>

/* A cell may be in a call that no signal ends, or catch the first. */
#define INTERRUPTING_SECONDS 2
#define INTERRUPT_INTERVAL 0.5
#define SAVING_SECONDS 0.2
/* Even reading writes a little. The meter finds small writes by itself, when they add up. */
#define NOTABLE_BYTES (64 * KIB)

static uint64_t free_space(const Attendance *attendance)
{
    struct statfs space;
    return fstatfs(attendance->slot.jail.handles[HANDLE_SCRATCH], &space) == 0 && space.f_type == TMPFS_MAGIC
               ? space.f_bfree * (uint64_t)space.f_bsize
               : 0;
}

/* The kernel counts what a process writes to a disk, but not to a file system in memory. */
static uint64_t bytes_written(const Attendance *attendance)
{
    uint64_t now = attendance->free_space ? free_space(attendance) : 0;
    return attendance->written_bytes + attendance->free_space - MIN(attendance->free_space, now);
}

static void note_start(Attendance *attendance)
{
    attendance->start = monotonic_now();
    attendance->free_space = free_space(attendance);
}

void attendance_begin(Attendance *attendance, bool has_relay)
{
    Outcome *outcome = &attendance->run->outcome;
    Jail *jail = &attendance->slot.jail;
    GateSetup setup = gate_setup(&attendance->watch);
    SCOPED_FD notes = reports_open(&attendance->reports, &attendance->watch.reports, &jail->gate.channel, outcome);
    SCOPED_FD relay = -1;
    if (has_relay && !channel_pair(&attendance->outlet.gate, &relay))
        outcome_decide(outcome, REASON_HOST, "cannot make the relay's socket: %m");
    streams_open(&attendance->streams, &attendance->watch.streams, jail, outcome);
    note_start(attendance);
    setup.reaper = attendance->slot.reaper;
    setup.root = setup.scratch = -1;
    setup.relay = relay;
    setup.notes = notes;
    if (!outcome->reason && !channel_send(&jail->gate.channel, code_order, &(Order){ORDER_BEGIN_GATE, setup}))
        outcome_lose(outcome, "gate");
}

void attendance_renew(Attendance *attendance)
{
    Outcome *outcome = &attendance->run->outcome;
    note_start(attendance);
    reports_renew(&attendance->reports, outcome);
    if (!attendance->streams.setup)
        streams_open(&attendance->streams, &attendance->watch.streams, &attendance->slot.jail, outcome);
}

void attendance_pause(Attendance *attendance)
{
    if (attendance->streams.setup)
        streams_close(&attendance->streams);
    attendance->streams.setup = NULL;
}

bool attendance_lives(const Attendance *attendance)
{
    return attendance->run && !attendance->slot.jail.is_empty;
}

static void decide(Outcome *outcome, Refusal refusal, int signal)
{
    if (signal)
        outcome_cancel(outcome, signal);
    outcome_refuse(outcome, refusal);
}

/* A cell is interrupted first, which keeps the variables. */
static void stop(Attendance *attendance, Refusal refusal, int signal)
{
    if (!attendance->is_kept || !attendance->cell.is_running)
        decide(&attendance->run->outcome, refusal, signal);
    else if (!attendance->interruption.refusal.reason)
        attendance->interruption = (Interruption){refusal, signal, monotonic_now() + INTERRUPTING_SECONDS};
}

static void interrupt_cell(Attendance *attendance)
{
    Interruption *interruption = &attendance->interruption;
    if (!interruption->refusal.reason || !attendance->cell.is_running || monotonic_now() < interruption->next_signal)
        return;
    interruption->next_signal = monotonic_now() + INTERRUPT_INTERVAL;
    if (monotonic_now() >= interruption->deadline ||
        streams_steer(&attendance->streams, &(Steering){STEER_SIGNAL, .signal = SIGINT}) != 0)
        decide(&attendance->run->outcome, interruption->refusal, interruption->signal);
}

/* Returns false when the channel has ended. */
static bool serve_steering(Attendance *attendance, int socket, bool is_meant)
{
    SCOPED_ARENA arena = {0};
    Channel channel = steering_channel(socket);
    Steering steering = {0};
    if (!channel_receive(&channel, &arena, code_steering, &steering))
        return false;
    int cause = is_meant ? 0 : ESRCH;
    if (is_meant && steering.kind == STEER_CANCEL)
        stop(attendance, (Refusal){REASON_CANCELLED, "it was stopped on request"}, 0);
    else if (is_meant)
        cause = streams_steer(&attendance->streams, &steering);
    return channel_send(&channel, code_errno, &cause);
}

static void serve_server(Attendance *attendance)
{
    Link *link = attendance->link;
    link_receive(link);
    if (link->is_ending)
        outcome_refuse(&attendance->run->outcome, link->order.refusal);
    if (link->order.purpose != PURPOSE_STEER_JOB)
        return;
    SCOPED_FD client = link->order.client;
    (void)serve_steering(attendance, client, attendance->job && equal(attendance->job, link->order.job));
}

/* The client sends the number of the signal that it has got. */
static void serve_client(Attendance *attendance, int client)
{
    unsigned char signal = 0;
    if (recv(client, &signal, 1, MSG_DONTWAIT | MSG_PEEK) != 1 || !sigabbrev_np(signal))
        signal = 0;
    stop(attendance, (Refusal){REASON_CANCELLED, "its caller has gone"}, signal);
}

/* The meter has a reaper killed for a limit, and says so first. Any command of the session can kill one too. */
static void note_lost_reaper(Attendance *attendance, const Error *error)
{
    Outcome *outcome = &attendance->run->outcome;
    reports_drain(&attendance->reports);
    if (error->code != ERROR_ROLE_LOST)
        outcome_decide(outcome, error->code == ERROR_ABSENT ? REASON_INPUT : REASON_HOST, "%s", error->message);
    if (!outcome->reason && !attendance->has_exited)
        note_exit(&attendance->watch, outcome, SIGKILL);
    attendance->has_exited = true;
    attendance_kill(attendance);
}

static void serve_reaper(Attendance *attendance)
{
    Outcome *outcome = &attendance->run->outcome;
    JailEvent event;
    Error error;
    if (!jail_next_event(&attendance->slot.jail, &event, &error)) {
        note_lost_reaper(attendance, &error);
        return;
    }
    outcome->peak.cpu_seconds =
        fmax(outcome->peak.cpu_seconds, event.cpu_seconds - attendance->reports.earlier_cpu_seconds);
    attendance->written_bytes = event.written_bytes;
    if (event.kind == JAIL_NOT_STARTED) {
        attendance->has_failed_to_start = true;
        note_failed_start(&attendance->watch, &attendance->streams, event.number);
    }
    if (event.kind != JAIL_EXITED)
        return;
    if (!attendance->has_failed_to_start)
        note_exit(&attendance->watch, outcome, event.number);
    attendance->largest_process_bytes = event.largest_process_bytes;
    attendance->has_exited = true;
    attendance->deadline = INFINITY;
    attendance->exited_at = attendance->reports.active_at = monotonic_now();
}

/* A job has no timeout, and so no limit on its CPU time but that of its cores. */
static void tick(Attendance *attendance)
{
    const Watch *watch = &attendance->watch;
    const Limits *limits = watch->streams.limits;
    Outcome *outcome = &attendance->run->outcome;
    Usage usage = attendance->reports.usage;
    watch->on_sample(watch->reports.context, monotonic_now() - attendance->start, &usage);
    if (isfinite(attendance->deadline) && usage.cpu_seconds > limits->cpu * limits->timeout)
        stop(attendance,
             (Refusal){REASON_CPU,
                       arena_format(outcome->arena, TOO_MUCH_CPU, usage.cpu_seconds, limits->cpu * limits->timeout)},
             0);
    attendance->next_tick = monotonic_now() + TICK_SECONDS;
    errno = ETIMEDOUT;
    if (++attendance->silent_ticks > SILENT_TICKS_MAX)
        outcome_lose(outcome, "gate");
}

static bool is_settling(const Attendance *attendance)
{
    return attendance->period == PERIOD_COMMAND && attendance->has_exited;
}

static void set_alarms(Attendance *attendance)
{
    Loop *loop = &attendance->loop;
    const Interruption *interruption = &attendance->interruption;
    loop_wake_at(loop, attendance->next_tick);
    loop_wake_at(loop, is_settling(attendance)        ? attendance->exited_at + LINGERING_SECONDS
                       : interruption->refusal.reason ? interruption->next_signal
                                                      : fmin(attendance->deadline, attendance->leave_at));
}

static void turn(Attendance *attendance)
{
    Loop *loop = &attendance->loop;
    Outcome *outcome = &attendance->run->outcome;
    Front *front = attendance->run->front;
    const Jail *jail = &attendance->slot.jail;
    bool has_client = attendance->period == PERIOD_COMMAND;
    short has_event = 0;
    short has_report = 0;
    short is_cancelled = 0;
    short is_steered = 0;
    loop_watch(loop, jail->is_empty ? -1 : jail->init.socket, POLLIN, &has_event);
    loop_watch(loop, jail->gate.channel.socket, POLLIN, &has_report);
    loop_watch(loop, has_client && !attendance->interruption.refusal.reason ? front->cancellation : -1, POLLIN,
               &is_cancelled);
    loop_watch(loop, has_client ? front->steering : -1, POLLIN, &is_steered);
    link_watch(attendance->link, loop);
    streams_watch(&attendance->streams, loop);
    reports_watch(&attendance->reports, loop);
    outlet_watch(&attendance->outlet, loop);
    cell_watch(&attendance->cell, loop);
    set_alarms(attendance);
    if (!loop_wait(loop))
        outcome_decide(outcome, REASON_HOST, "cannot wait for the payload: %m");

    if (attendance->link->is_readable)
        serve_server(attendance);
    if (is_cancelled)
        serve_client(attendance, front->cancellation);
    if (is_steered && !serve_steering(attendance, front->steering, true))
        fd_close(&front->steering);
    if (streams_serve(&attendance->streams))
        attendance->reports.active_at = monotonic_now();
    cell_serve(&attendance->cell, outcome);
    outlet_serve(&attendance->outlet, attendance->link, &attendance->reports);
    reports_serve_checker(&attendance->reports);
    if (has_report && !outcome->reason)
        reports_serve_gate(&attendance->reports);
    attendance->silent_ticks = has_report ? 0 : attendance->silent_ticks;
    if (has_event && !outcome->reason)
        serve_reaper(attendance);
    if (!outcome->reason && monotonic_now() >= attendance->next_tick)
        tick(attendance);
    if (!(attendance->is_kept && attendance->cell.has_reply) && monotonic_now() >= attendance->deadline)
        stop(attendance, timeout_refusal(outcome->arena, attendance->watch.streams.limits), 0);
    interrupt_cell(attendance);
}

/* What has closed both pipes can add nothing to the output, so nobody waits for it. */
static bool has_settled(const Attendance *attendance)
{
    const Reports *reports = &attendance->reports;
    const int *pipes = attendance->slot.jail.streams;
    return (pipes[1] < 0 && pipes[2] < 0) || reports->quiet_at >= reports->active_at + SETTLING_SECONDS ||
           monotonic_now() >= attendance->exited_at + LINGERING_SECONDS;
}

static bool is_over(const Attendance *attendance)
{
    if (attendance->run->outcome.reason || attendance->slot.jail.is_empty)
        return true;
    if (attendance->is_kept && (attendance->has_exited || attendance->cell.has_reply))
        return true;
    if (attendance->period == PERIOD_INTERLUDE)
        return attendance->link->has_call;
    return is_settling(attendance)
               ? has_settled(attendance)
               : !attendance->interruption.refusal.reason && monotonic_now() >= attendance->leave_at;
}

/* Bash runs its trap for the exit on this signal. What it did before it was ended then lasts, as after Ctrl-C. */
static void let_shell_save(const Attendance *attendance)
{
    const Channel *reaper = &attendance->slot.jail.init;
    Reason reason = attendance->run->outcome.reason;
    Error error;
    if (attendance->saves_state && !attendance->has_exited &&
        (reason == REASON_TIMEOUT || reason == REASON_CANCELLED) &&
        jail_send(reaper, &(JailOrder){JAIL_SIGNAL, .number = SIGTERM}, &error))
        (void)channel_has_message(reaper, monotonic_now() + SAVING_SECONDS);
}

void attendance_kill(Attendance *attendance)
{
    if (!attendance_lives(attendance))
        return;
    let_shell_save(attendance);
    reports_await_move(&attendance->reports);
    if (!slot_kill(&attendance->slot, attendance->link))
        outcome_decide(&attendance->run->outcome, REASON_HOST, "the command's processes do not end");
    reports_drain(&attendance->reports);
    /* The meter blames no other command before this. */
    reports_end(&attendance->reports, ORDER_FINISH);
}

void attend(Attendance *attendance, Period period, double leave_at)
{
    Outcome *outcome = &attendance->run->outcome;
    attendance->period = period;
    attendance->leave_at = leave_at;
    attendance->next_tick = monotonic_now() + TICK_SECONDS;
    while (!is_over(attendance))
        turn(attendance);
    /* The gate has reported each call before it let that go on. */
    uint64_t written = period == PERIOD_INTERLUDE ? 0 : bytes_written(attendance);
    reports_catch_up(&attendance->reports, written >= NOTABLE_BYTES ? written : 0);
    if (attendance->has_exited)
        cell_drain(&attendance->cell, outcome);
    if (outcome->reason || (attendance->is_kept && attendance->has_exited))
        attendance_kill(attendance);
    outlet_settle(&attendance->outlet, &attendance->reports);
    if (outcome->reason)
        attendance_kill(attendance);
    note_brief_usage(outcome, attendance->largest_process_bytes);
    outcome->seconds = monotonic_now() - attendance->start;
    decide(outcome, attendance->interruption.refusal, attendance->interruption.signal);
    attendance->interruption = (Interruption){0};
}

void attendance_end(Attendance *attendance)
{
    Link *link = attendance->link;
    attendance_pause(attendance);
    if (attendance->reports.setup)
        reports_close(&attendance->reports);
    outlet_close(&attendance->outlet);
    cell_close(&attendance->cell);
    slot_close(&attendance->slot);
    loop_free(&attendance->loop);
    *attendance = NEW_ATTENDANCE(link);
}
