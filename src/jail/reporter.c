#include "jail/reporter.h"

#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* The next order is then one to finish. Shutting down fails only for what is no socket. */
void reporter_lose(Reporter *reporter)
{
    if (!reporter->may_leave || shutdown(reporter->channel.socket, SHUT_RDWR) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

static void send_and_unlock(Reporter *reporter, const Report *message)
{
    if (message && !channel_send(&reporter->channel, code_report, message))
        reporter_lose(reporter);
    if (pthread_mutex_unlock(&reporter->sending) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

void report(Reporter *reporter, Report message)
{
    if (pthread_mutex_lock(&reporter->sending) != 0)
        _exit(EXIT_JAILEXEC_FAILED);
    send_and_unlock(reporter, &message);
}

/* The lock is held for long only if the socket is full. The next sample makes up for a lost one, but not for a limit.
 */
static bool take_turn(Reporter *reporter, ReportKind kind)
{
    struct timespec deadline;
    if (kind != REPORT_LIMIT || clock_gettime(CLOCK_MONOTONIC, &deadline) != 0)
        return pthread_mutex_trylock(&reporter->sending) == 0;
    deadline.tv_sec++;
    return pthread_mutex_clocklock(&reporter->sending, CLOCK_MONOTONIC, &deadline) == 0;
}

void report_if_room(Reporter *reporter, Report message)
{
    if (take_turn(reporter, message.kind))
        send_and_unlock(reporter,
                        poll(&(struct pollfd){reporter->channel.socket, POLLOUT}, 1, 0) > 0 ? &message : NULL);
}

Order next_order(Reporter *reporter, Arena *arena)
{
    Order order = reporter->has_order ? reporter->order : (Order){0};
    if (!reporter->has_order && !channel_receive(&reporter->channel, arena, code_order, &order)) {
        reporter_lose(reporter);
        order = (Order){ORDER_FINISH};
    }
    reporter->has_order = false;
    reporter->is_ending = order.kind == ORDER_STOP || order.kind == ORDER_FINISH;
    return order;
}

/* If the front sends an answer and not the end, the answer is left in `order`. */
void await_end(Reporter *reporter)
{
    SCOPED_ARENA arena = {0};
    if (reporter->is_ending)
        return;
    reporter->order = next_order(reporter, &arena);
    reporter->has_order = reporter->is_ending;
}

bool report_and_ask(Reporter *reporter, Report question)
{
    question.is_question = true;
    report(reporter, question);
    await_end(reporter);
    return !reporter->is_ending && reporter->order.is_yes;
}

void report_limit(Reporter *reporter, Reason reason, const char *format, ...)
{
    SCOPED_ARENA arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    (void)report_and_ask(reporter, (Report){REPORT_LIMIT, .reason = reason, .text = message});
}
