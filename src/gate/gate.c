#include "gate/gate.h"

#include "base/fd.h"
#include "base/loop.h"
#include "base/units.h"
#include "gate/dispatch.h"
#include "gate/session.h"
#include "meter/leftovers.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ACTIVITY_INTERVAL 0.004

void gate_violation(Gate *gate, Violation violation)
{
    (void)report_and_ask(gate->front, (Report){REPORT_VIOLATION, .violation = violation});
}

void gate_lock(const Gate *gate)
{
    if (pthread_mutex_lock(&gate->common->lock) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

void gate_unlock(const Gate *gate)
{
    if (pthread_mutex_unlock(&gate->common->lock) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

void gate_note(Gate *gate, Report note, size_t text_bytes)
{
    /* The kernel charges about 1 KiB for each message, and a socket holds about 200 KiB. */
    enum { NOTE_BYTES = 1024, UNREAD_BYTES_MAX = 64 * 1024 };
    if (!channel_send(&TRUSTING_CHANNEL(gate->setup->notes), code_report, &note))
        reporter_lose(gate->front);
    gate->unread_note_bytes += NOTE_BYTES + text_bytes;
    if (gate->unread_note_bytes < UNREAD_BYTES_MAX)
        return;
    gate->unread_note_bytes = 0;
    report(gate->front, (Report){REPORT_ACTIVE});
}

static void serve_call(Gate *gate)
{
    SCOPED_ARENA arena = {0};
    int listener = gate->setup->listener;
    struct seccomp_notif request = {0};
    /* ENOENT, here and below: the caller died or took a signal meanwhile. */
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
        if (errno != ENOENT && errno != EINTR)
            report_limit(gate->front, REASON_HOST, "cannot receive the jail's system calls: %m");
        return;
    }
    Caller caller = {&arena, (pid_t)request.pid, gate->setup->root, request.data.args, listener, request.id};
    int result = gate_answer(gate, &caller, &request.data);
    /* A command that is ending gets no answer, so that it does nothing more. */
    if (gate->front->is_ending || result == ANSWERED)
        return;
    struct seccomp_notif_resp response = {.id = request.id,
                                          .error = result == GO_ON ? 0 : -result,
                                          .flags = result == GO_ON ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && errno != ENOENT)
        report_limit(gate->front, REASON_HOST, "cannot answer the jail's system calls: %m");
}

/* A payload that waits for us looks idle to the meter, so we report activity. */
bool gate_serve_calls(Gate *gate)
{
    SCOPED_LOOP loop = NEW_LOOP;
    double next_activity = monotonic_now() + ACTIVITY_INTERVAL;
    int listener = gate->setup->listener;
    short has_order = 0;
    /* From Linux 6.6 on, the gate and the calling process can take turns on one core, which is faster. */
    (void)ioctl(listener, LISTENER_SET_FLAGS, LISTENER_SYNC_WAKE_UP);
    gate->network.access = access_of(gate->arena, gate->plan->network, gate->setup->allowed_hosts,
                                     gate->setup->denied_hosts, (StringList){0});
    while (!has_order && !gate->front->has_order) {
        short has_call = 0;
        short has_wish = 0;
        loop_watch(&loop, gate->front->channel.socket, POLLIN, &has_order);
        loop_watch(&loop, listener, POLLIN, &has_call);
        loop_watch(&loop, gate->plan->is_session ? gate->setup->notes : -1, POLLIN, &has_wish);
        loop_wake_at(&loop, changes_due(gate->changes));
        if (!loop_wait(&loop))
            _exit(EXIT_JAILEXEC_FAILED);
        changes_try_to_end(gate->changes);
        Wish wish = {0};
        if (has_wish && !read_exactly(gate->setup->notes, &wish, sizeof wish))
            return false;
        if (has_wish && wish.kind == WISH_RENEW)
            return true;
        if (has_wish)
            report(gate->front,
                   (Report){REPORT_MEASURED, .bytes = meter_is_disk_full(gate->meter, wish.written_kibibytes * KIB)});
        if (has_order || !(has_call & POLLIN)) {
            /* It hangs up when no process has the filter any more. */
            listener = has_call ? -1 : listener;
            continue;
        }
        serve_call(gate);
        if (monotonic_now() >= next_activity) {
            report(gate->front, (Report){REPORT_ACTIVE});
            next_activity = monotonic_now() + ACTIVITY_INTERVAL;
        }
    }
    return false;
}

/* No call is answered any more, so none of them can open another file. */
static void report_leftovers(Gate *gate)
{
    Report leftovers = {REPORT_LEFTOVERS};
    if (!list_leftovers(gate->arena, gate->plan, &gate->members, &leftovers))
        report_limit(gate->front, REASON_HOST, "cannot tell what the payload left running: %m");
    report(gate->front, leftovers);
}

static void serve_command(Gate *gate)
{
    gate->meter = meter_start(gate->arena, gate->plan, gate->setup, gate->members, gate->front);
    if (!gate->meter) {
        report_limit(gate->front, REASON_HOST, "cannot start measuring the payload: %m");
        _exit(EXIT_JAILEXEC_FAILED);
    }
    if (gate->plan->is_session)
        gate_serve_session(gate);
    (void)gate_serve_calls(gate);
    while (next_order(gate->front, gate->arena).kind != ORDER_FINISH)
        report_leftovers(gate);
    meter_finish(gate->meter);
}

_Noreturn void gate_serve(const Channel *front, const GateOperations *operations, const JailPlan *plan, pid_t init)
{
    Reporter reporter = NEW_REPORTER(front);
    for (;;) {
        SCOPED_ARENA arena = {0};
        Order order = next_order(&reporter, &arena);
        GateSetup *setup = &order.gate;
        if (order.kind != ORDER_BEGIN_GATE)
            _exit(EXIT_JAILEXEC_FAILED);
        Common common = {PTHREAD_MUTEX_INITIALIZER, .began = setup->began};
        serve_command(&(Gate){&arena, operations, plan, setup,
                              (Members){init, operations->list_members, operations->has_namespaces}, &reporter,
                              .common = &common});
        arena_free(&common.arena);
        int *fds[] = {&setup->root, &setup->scratch, &setup->listener, &setup->relay, &setup->notes};
        for (size_t index = 0; index < COUNT_OF(fds); index++)
            fd_close(fds[index]);
    }
}
