#include "cli/jsonl_ops.h"

#include "session/live/client.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>

static void answer(const Ops *ops, const Request *label, const Op *op, int cause, const char *message)
{
    SCOPED_ARENA arena = {0};
    sink_add(&ops->front->records, op_record(&arena, label, op, cause, message));
}

static void answer_steering(const Ops *ops, const Request *label, const Op *op, int cause)
{
    SCOPED_ARENA arena = {0};
    const char *why = cause == ESRCH     ? "names no request or job that runs"
                      : cause == EPIPE   ? "has no open stdin; it needs stdin_open, and takes nothing after eof"
                      : cause == ENOTTY  ? "has no terminal; it needs tty"
                      : cause == ENOBUFS ? "has too much input unread; send the rest later"
                                         : arena_format(&arena, "cannot be reached: %s", strerror(cause));
    answer(ops, label, op, cause, arena_format(&arena, "the target '%.100s' %s", op->target, why));
}

static Steering steering_of(const Op *op)
{
    SteeringKind kind = op->kind == OP_INPUT ? STEER_INPUT : op->kind == OP_SIGNAL ? STEER_SIGNAL : STEER_RESIZE;
    return (Steering){kind,
                      op->data.length ? op->data : text_of(""),
                      op->ends_input,
                      op->signal,
                      (unsigned short)op->rows,
                      (unsigned short)op->columns};
}

static bool has_session(const Ops *ops)
{
    return ops->front->options->session.name && ops->front->options->mode == MODE_RUN;
}

/* Returns 0 or an errno. */
static int steer_job(const Ops *ops, const Op *op)
{
    const RunOptions *options = ops->front->options;
    JobName job = {options->state, options->session.name, op->target, options->session.owner};
    Steering steering = steering_of(op);
    Error ignored;
    return !has_session(ops) ? ESRCH : session_steer_job(job, &steering, &ignored) ? 0 : errno;
}

static void publish(const Ops *ops, const Request *label, Op op)
{
    const RunOptions *options = ops->front->options;
    Error error;
    if (!has_session(ops))
        answer(ops, label, &op, EINVAL, "publish needs a session that runs; add --session NAME, or use --publish PORT");
    else if (session_publish(options->state, options->session.name, true, &op.ports, &error))
        answer(ops, label, &op, 0, NULL);
    else
        answer(ops, label, &op,
               error.code == ERROR_FORBIDDEN ? EACCES
               : error.code == ERROR_IN_USE  ? EADDRINUSE
               : error.code == ERROR_ABSENT  ? ESRCH
                                             : EINVAL,
               error.message);
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGKILL || signal == SIGHUP || signal == SIGQUIT;
}

static void cancel_queued(const Ops *ops, Pending *pending, int signal)
{
    SCOPED_ARENA arena = {0};
    (void)run_failure(ops->front, &pending->label, REASON_CANCELLED,
                      arena_format(&arena, "it got SIG%s before it began", sigabbrev_np(signal)));
    backlog_remove(ops->backlog, pending);
}

/* The client may wait for our answer before it lets the target's turn come, so what cannot be sent yet is accepted. */
static void steer_request(const Ops *ops, Pending *pending, const Request *label, const Op *op)
{
    int cause = op->kind == OP_INPUT && !pending->takes_input     ? EPIPE
                : op->kind == OP_RESIZE && !pending->has_terminal ? ENOTTY
                                                                  : 0;
    bool is_answered = cause || pending->state < PENDING_CHECKED;
    if (is_answered)
        answer_steering(ops, label, op, cause);
    if (cause)
        return;
    pending->takes_input = pending->takes_input && !op->ends_input;
    if (pending->state == PENDING_QUEUED && asks_to_end(op->signal))
        cancel_queued(ops, pending, op->signal);
    else
        backlog_add_delivery(ops->backlog, pending, label, op)->is_answered = is_answered;
}

void ops_take(const Ops *ops, const Request *label, const Op *op)
{
    Pending *pending = op->target ? backlog_find(ops->backlog, op->target) : NULL;
    if (op->kind == OP_PUBLISH)
        publish(ops, label, *op);
    else if (pending)
        steer_request(ops, pending, label, op);
    else
        answer_steering(ops, label, op, steer_job(ops, op));
}

void ops_end_input(const Ops *ops)
{
    for (Pending *pending = ops->backlog->first; pending; pending = pending->next) {
        if (pending->takes_input)
            backlog_add_delivery(ops->backlog, pending, &(Request){0}, &(Op){OP_INPUT, "input", .ends_input = true})
                ->is_answered = true;
        pending->takes_input = false;
    }
}

/* If the worker has gone, its request ends, and ops_conclude answers. */
void ops_send(Pending *pending, int control)
{
    Delivery *delivery = pending->deliveries;
    if (!delivery || delivery->is_under_way)
        return;
    Channel channel = steering_channel(control);
    Steering part = steering_of(&delivery->op);
    part.ends_input = part.ends_input && part.data.length <= STEERED_BYTES_MAX;
    part.data.length = MIN(part.data.length, STEERED_BYTES_MAX);
    delivery->is_under_way = true;
    (void)channel_send(&channel, code_steering, &part);
}

static void finish_delivery(const Ops *ops, Pending *pending, int cause)
{
    const Delivery *delivery = pending->deliveries;
    if (!delivery->is_answered)
        answer_steering(ops, &delivery->label, &delivery->op, cause);
    backlog_remove_delivery(ops->backlog, pending);
}

bool ops_receive(const Ops *ops, Pending *pending, int control)
{
    SCOPED_ARENA arena = {0};
    Channel channel = steering_channel(control);
    Delivery *delivery = pending->deliveries;
    int cause = 0;
    if (!channel_receive(&channel, &arena, code_errno, &cause) || !delivery || !delivery->is_under_way)
        return false;
    delivery->is_under_way = false;
    if (cause || delivery->op.data.length <= STEERED_BYTES_MAX)
        finish_delivery(ops, pending, cause);
    else
        delivery->op.data = text_after(delivery->op.data, STEERED_BYTES_MAX);
    return true;
}

void ops_conclude(const Ops *ops, Pending *pending)
{
    pending->state = PENDING_ANSWERED;
    pending->takes_input = false;
    while (pending->deliveries)
        finish_delivery(ops, pending, steer_job(ops, &pending->deliveries->op));
}
