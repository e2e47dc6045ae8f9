#include "session/checker.h"

#include "base/fd.h"
#include "base/units.h"
#include "check/process.h"

#include <assert.h>
#include <errno.h>
#include <sys/wait.h>

#define BASE_SECONDS 10.0
#define SECONDS_PER_MIB 5.0

void checker_prepare(Checker *checker)
{
    if (!checker->process.id)
        (void)role_start(&CHECKER_ROLE, 0, &checker->process);
}

void checker_dismiss(Checker *checker)
{
    if (checker->process.id)
        fd_close(&checker->process.channel.socket);
}

void checker_stop(Checker *checker)
{
    (void)role_stop(&checker->process);
    *checker = (Checker){0};
}

/* Call with errno set. One that has waited may have been killed meanwhile, so only a new one's death is the code's. */
static bool give_up(Checker *checker, Error *error)
{
    int cause = errno;
    Checker lost = *checker;
    int status = role_stop(&checker->process);
    *checker = (Checker){0};
    errno = cause;
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHECKER_UNCONFINED)
        return fail(error, "cannot confine the checker; use Linux 5.19 or later, built with seccomp");
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHECKER_KEEPS_RIGHTS)
        return fail(error, "cannot confine the checker: it cannot give up its id or its capabilities");
    if (WIFEXITED(status) && WEXITSTATUS(status) == ROLE_NOT_STARTED)
        return fail(error, "cannot start the checker: this program cannot be run again");
    if (cause == EPIPE && lost.has_waited)
        return checker_ask(checker, lost.context, lost.input, error);
    if (cause != EPIPE && cause != ETIMEDOUT)
        return role_lost("checker", error);
    return fail_as(error, ERROR_UNCHECKABLE, "the check %s",
                   cause == ETIMEDOUT ? "ran out of time" : "crashed or ran out of memory");
}

bool checker_ask(Checker *checker, const CheckContext *context, const CheckInput *input, Error *error)
{
    const Channel *channel = &checker->process.channel;
    CheckOrder order = {true, *context->policy, *context, *input};
    size_t bytes = input->code.length;
    assert(!checker->input);
    FOR_EACH (word, input->argv)
        bytes += strlen(*word);
    checker->has_waited = checker->process.id;
    if (!checker->process.id && !role_start(&CHECKER_ROLE, 0, &checker->process))
        return fail_errno(error, "cannot start the checker");
    checker->context = context;
    checker->input = input;
    checker->deadline = monotonic_now() + BASE_SECONDS + SECONDS_PER_MIB * (double)bytes / MIB;
    if (checker->rules != order.policy.rules.items && !channel_send(channel, code_check_order, &order))
        return give_up(checker, error);
    checker->rules = order.policy.rules.items;
    order.has_rules = false;
    return channel_send(channel, code_check_order, &order) || give_up(checker, error);
}

bool checker_take_answer(Checker *checker, CheckReport *report, Error *error)
{
    SCOPED_ARENA arena = {0};
    const Channel *channel = &checker->process.channel;
    if (!channel_has_message(channel, 0) || !channel_receive(channel, &arena, code_check_report, report))
        return give_up(checker, error);
    errno = EBADMSG;
    for (unsigned index = 0; index < report->count; index++)
        if (report->findings[index].rule >= checker->context->policy->rules.count)
            return give_up(checker, error);
    checker->input = NULL;
    return true;
}

bool checker_check(Checker *checker, const CheckContext *context, const CheckInput *input, CheckReport *report,
                   Error *error)
{
    bool goes_on = checker_ask(checker, context, input, error);
    while (goes_on && checker->input) {
        (void)channel_has_message(&checker->process.channel, checker->deadline);
        goes_on = checker_take_answer(checker, report, error);
    }
    return goes_on;
}

static bool take_reply(Checker *checker, Arena *arena, Reply *reply, Error *error)
{
    const Channel *channel = &checker->process.channel;
    *reply = (Reply){0};
    if (!channel_has_message(channel, checker->deadline) || !channel_receive(channel, arena, code_reply, reply))
        return give_up(checker, error);
    errno = EBADMSG;
    size_t end = 0;
    FOR_EACH (piece, reply->pieces) {
        if (piece->offset < end || (size_t)piece->offset + piece->length > checker->input->code.length)
            return give_up(checker, error);
        end = (size_t)piece->offset + piece->length;
    }
    checker->input = NULL;
    return true;
}

bool checker_read_reply(Checker *checker, Arena *arena, const CheckContext *context, Text text, Language wanted,
                        Reply *reply, Error *error)
{
    CheckInput input = {wanted, text, .folder = "", .seeks_reply = true};
    bool goes_on = checker_ask(checker, context, &input, error);
    while (goes_on && checker->input)
        goes_on = take_reply(checker, arena, reply, error);
    return goes_on;
}

bool checker_find_complaints(Checker *checker, Arena *arena, Text output, Text code, Complaints *complaints)
{
    const Channel *channel = &checker->process.channel;
    CheckOrder order = {.has_output = true, .output = output, .input.code = code};
    assert(!checker->input);
    checker_prepare(checker);
    if (checker->process.id && channel_send(channel, code_check_order, &order) &&
        channel_has_message(channel, monotonic_now() + BASE_SECONDS) &&
        channel_receive(channel, arena, code_complaints, complaints))
        return true;
    checker_stop(checker);
    return false;
}
