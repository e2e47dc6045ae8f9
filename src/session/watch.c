#include "base/process.h"
#include "base/units.h"
#include "gate/gate.h"
#include "meter/leftovers.h"
#include "meter/meter.h"
#include "session/streams.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#define FIRST_LOOK 0.005
#define SAMPLE_INTERVAL 0.5
/* After the payload exits, what it left behind may finish writing, as in "exec > >(tee log)", but only while busy. */
#define SETTLING_TIME 0.01
#define LINGERING_MAX 0.5
#define DELIVERY_PATIENCE 10

enum { EXIT_NOT_FOUND = 127 };
enum {
    POLL_CONTROL,
    POLL_LISTENER,
    POLL_CANCELLATION,
    POLL_RECORDS,
    POLL_RELAY,
    POLL_STREAMS = POLL_RELAY + RELAY_POLLS,
    POLL_COUNT = POLL_STREAMS + STREAM_POLLS
};

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    Streams streams;
    Meter meter;
    Gate gate;
    double start;
    double next_sample;
    double exited_at; /* 0 while the payload runs */
    double active_at;
    bool listener_is_idle;
    bool is_empty; /* only init is left, and it is leaving */
    bool is_over;
} Loop;

static bool writes_to_host(const JailPlan *plan)
{
    FOR_EACH (mount, plan->mounts)
        if (mount->kind == MOUNT_HOST && mount->writable)
            return true;
    return false;
}

static void note_exit(Loop *loop, const JailEvent *event)
{
    Outcome *outcome = loop->outcome;
    outcome->signal = WIFSIGNALED(event->number) ? WTERMSIG(event->number) : 0;
    outcome->exit_code = outcome->signal ? EXIT_SIGNAL_BASE + outcome->signal : WEXITSTATUS(event->number);
    outcome->status = outcome->exit_code ? STATUS_FAILED : STATUS_OK;
    outcome->peak.cpu_seconds = fmax(outcome->peak.cpu_seconds, event->cpu_seconds);
    if (!outcome->peak.processes)
        outcome->peak = (Usage){outcome->peak.cpu_seconds, event->largest_process_bytes, 0, 1};
    loop->exited_at = loop->active_at = monotonic_now();
    loop->is_over = loop->is_empty = !event->others_remain;

    /* A shell passes its child's signal on as an exit code. */
    if (outcome->signal == SIGXFSZ ||
        (outcome->exit_code == EXIT_SIGNAL_BASE + SIGXFSZ && writes_to_host(loop->watch->plan)))
        outcome_decide(outcome, REASON_DISK, "a file reached %s, the limit for each file (--disk)",
                       describe_size(outcome->arena, loop->watch->limits->disk));
}

static void note_failed_start(Loop *loop, int cause)
{
    Outcome *outcome = loop->outcome;
    const char *program = loop->watch->argv.items[0];
    loop->is_over = true;
    if (loop->watch->is_interpreter) {
        outcome_decide(outcome, REASON_HOST, "cannot start %s (%s); install it, or put it on PATH", program,
                       strerror(cause));
    } else if (outcome->violations.count) {
        const Violation *violation = outcome->violations.items;
        outcome_decide(outcome, REASON_POLICY, "%s", violation->message);
        outcome->rule = violation->rule;
        outcome->hint = violation->hint;
    } else {
        outcome->status = STATUS_FAILED;
        outcome->exit_code = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_REFUSED;
        streams_say(&loop->streams, arena_format(outcome->arena, "jailexec: %s: %s\n", program,
                                                 cause == ENOENT ? "not found in the jail" : strerror(cause)));
    }
}

static double deadline_of(const Loop *loop)
{
    return loop->start + loop->watch->limits->timeout;
}

static void time_out(Loop *loop)
{
    outcome_decide(loop->outcome, REASON_TIMEOUT, "ran for %g s, which is the limit (--timeout)",
                   loop->watch->limits->timeout);
}

static void serve_control(Loop *loop)
{
    JailEvent event = jail_next_event(loop->watch->jail);
    meter_ask_cgroup(&loop->meter);
    if (loop->outcome->reason)
        return;
    if (event.kind == EVENT_EXITED)
        note_exit(loop, &event);
    else if (event.kind == EVENT_NOT_STARTED)
        note_failed_start(loop, event.number);
    else if (loop->exited_at)
        loop->is_over = true;
    else if (monotonic_now() >= deadline_of(loop))
        time_out(loop);
    else
        outcome_decide(loop->outcome, REASON_HOST, "%s", event.error.message);
}

static void keep_time(Loop *loop)
{
    const WatchHooks *hooks = &loop->watch->hooks;
    double now = monotonic_now();
    bool may_have_settled = loop->exited_at && now >= loop->active_at + SETTLING_TIME;
    if (now >= loop->meter.next_look || may_have_settled) {
        meter_look(&loop->meter);
        loop->active_at = loop->meter.is_busy ? now : loop->active_at;
        if (hooks->on_sample && now >= loop->next_sample) {
            hooks->on_sample(hooks->context, now - loop->start, &loop->meter.now);
            loop->next_sample = now + SAMPLE_INTERVAL;
        }
    }
    if (loop->exited_at)
        loop->is_over =
            now >= fmin(loop->active_at + SETTLING_TIME, fmin(loop->exited_at + LINGERING_MAX, deadline_of(loop)));
    else if (now >= deadline_of(loop))
        time_out(loop);
}

static bool keep_waiting(void *context)
{
    Loop *loop = context;
    if (cancelling_signal())
        outcome_cancel(loop->outcome, cancelling_signal());
    keep_time(loop);
    return !loop->outcome->reason && !loop->is_over;
}

static void turn(Loop *loop)
{
    const Watch *watch = loop->watch;
    struct pollfd polls[POLL_COUNT] = {
        [POLL_CONTROL] = {.fd = watch->jail->control, .events = POLLIN},
        [POLL_LISTENER] = {.fd = loop->listener_is_idle ? -1 : watch->jail->handles[HANDLE_LISTENER], .events = POLLIN},
        [POLL_CANCELLATION] = {.fd = watch->cancellation, .events = POLLIN},
        /* With no event asked for, poll still says when the reader has left. */
        [POLL_RECORDS] = {.fd = watch->records->fd, .events = watch->records->pending.length ? POLLOUT : 0},
    };
    streams_poll(&loop->streams, polls + POLL_STREAMS);
    relay_poll(loop->gate.relay, polls + POLL_RELAY);
    double wake = fmin(loop->meter.next_look, loop->exited_at ? loop->active_at + SETTLING_TIME : deadline_of(loop));
    if (poll(polls, POLL_COUNT, milliseconds_until(fmin(wake, relay_deadline(loop->gate.relay)))) < 0 && errno != EINTR)
        outcome_decide(loop->outcome, REASON_HOST, "cannot wait for the payload: %m");

    if (polls[POLL_CANCELLATION].revents)
        outcome_cancel(loop->outcome, cancelling_signal());
    if (polls[POLL_RECORDS].revents)
        sink_push(watch->records);
    if (watch->records->error || polls[POLL_RECORDS].revents & (POLLERR | POLLHUP))
        outcome_decide(loop->outcome, REASON_HOST, "the reader of the records is gone");
    if (streams_serve(&loop->streams, polls + POLL_STREAMS) || polls[POLL_LISTENER].revents & POLLIN)
        loop->active_at = monotonic_now();
    relay_serve(loop->gate.relay, polls + POLL_RELAY);
    if (polls[POLL_LISTENER].revents & POLLIN)
        gate_serve(&loop->gate);
    else if (polls[POLL_LISTENER].revents)
        loop->listener_is_idle = true;
    if (polls[POLL_CONTROL].revents && !loop->outcome->reason)
        serve_control(loop);
    if (!loop->is_over && !loop->outcome->reason)
        keep_time(loop);
}

/* A payload may write and exit before we have even dialled. As a kernel would, we still deliver what it sent. */
static void deliver_the_rest(Loop *loop)
{
    Relay *relay = loop->gate.relay;
    double give_up = monotonic_now() + DELIVERY_PATIENCE;
    while (!loop->outcome->reason && relay_backlog(relay) && monotonic_now() < fmin(give_up, deadline_of(loop))) {
        struct pollfd polls[RELAY_POLLS + 1] = {[RELAY_POLLS] = {.fd = loop->watch->cancellation, .events = POLLIN}};
        relay_poll(relay, polls);
        double wake = fmin(fmin(give_up, deadline_of(loop)), relay_deadline(relay));
        if (poll(polls, COUNT_OF(polls), milliseconds_until(wake)) < 0 && errno != EINTR)
            outcome_decide(loop->outcome, REASON_HOST, "cannot wait for the network: %m");
        if (polls[RELAY_POLLS].revents)
            outcome_cancel(loop->outcome, cancelling_signal());
        if (relay_serve(relay, polls))
            give_up = monotonic_now() + DELIVERY_PATIENCE;
    }
}

void watch_run(const Watch *watch, Outcome *outcome)
{
    double start = monotonic_now();
    Loop loop = {.watch = watch,
                 .outcome = outcome,
                 .meter = {.watch = watch,
                           .outcome = outcome,
                           .next_look = start + FIRST_LOOK,
                           .deadline = start + watch->limits->timeout},
                 .gate = {.watch = watch, .outcome = outcome, .patience = {keep_waiting, &loop}, .meter = &loop.meter},
                 .start = start};
    meter_begin_disk(&loop.meter);
    gate_begin(&loop.gate);
    streams_open(&loop.streams, watch, outcome);
    while (!loop.is_over && !outcome->reason)
        turn(&loop);
    if (loop.exited_at && !loop.is_empty && !outcome->reason)
        note_leftovers(watch, outcome);
    /* An init that is leaving anyway takes the jail apart on another core, while the result is written. */
    if (!loop.is_empty || watch->jail->isolation != ISOLATION_NAMESPACES || !move_aside(watch->jail->init))
        jail_kill(watch->jail);
    deliver_the_rest(&loop);
    relay_close(loop.gate.relay);
    outcome->seconds = monotonic_now() - start;
    streams_close(&loop.streams);
    meter_finish(&loop.meter);
}
