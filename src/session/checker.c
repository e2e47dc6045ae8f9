#include "session/checker.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"
#include "jail/filter.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEMORY_LIMIT (3 * GIB)
#define BASE_SECONDS 10.0
#define SECONDS_PER_MIB 5.0

enum { STACK_BYTES = 64 * 1024 * 1024, FIXED_STRINGS = 3, EXIT_UNCONFINED = 3, PATIENCE_MILLISECONDS = 4 };

/* The pointers in the two copies are valid in the child. The input's strings follow, each ending in NUL. */
typedef struct {
    CheckContext context;
    Policy policy;
    Language language;
    bool is_program;
    bool is_starting;
    size_t code_length;
    size_t size;
} Question;

static bool answer_one(int socket)
{
    static CheckReport report;
    SCOPED_ARENA arena = {0};
    Question question;
    if (!read_exactly(socket, &question, sizeof question))
        return false;
    char *body = arena_alloc(&arena, question.size, 1);
    if (!read_exactly(socket, body, question.size))
        return false;

    StringList strings = {0};
    for (const char *at = body + question.code_length + 1; at < body + question.size; at += strlen(at) + 1)
        LIST_ADD(&arena, &strings, at);
    if (strings.count < FIXED_STRINGS)
        return false;
    CheckInput input = {.language = question.language,
                        .code = {body, question.code_length},
                        .argv = list_from(strings, FIXED_STRINGS),
                        .is_program = question.is_program,
                        .folder = strings.items[0],
                        .is_starting = question.is_starting,
                        .real_path = *strings.items[1] ? strings.items[1] : NULL,
                        .starter = *strings.items[2] ? strings.items[2] : NULL};
    question.context.policy = &question.policy;
    check(&question.context, &input, &report);
    return write_all(socket,
                     (Text){(const char *)&report, offsetof(CheckReport, findings) + report.count * sizeof(RuleMatch)});
}

static bool set_soft_limit(__rlimit_resource_t resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = MIN(limit.rlim_max, value);
    return setrlimit(resource, &limit) == 0;
}

static bool cap_memory(void)
{
#ifdef __SANITIZE_ADDRESS__
    return true; /* its shadow memory is terabytes of address space */
#else
    return set_soft_limit(RLIMIT_AS, MEMORY_LIMIT);
#endif
}

static _Noreturn void serve(int socket)
{
    if (!close_all_but(&socket, 1) || !cap_memory() || !set_soft_limit(RLIMIT_STACK, STACK_BYTES) ||
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 || !enter_role_filter(FILTER_CHECKER))
        _exit(EXIT_UNCONFINED);
    while (answer_one(socket))
        continue;
    _exit(EXIT_SUCCESS);
}

static bool start(ConfinedCheck *confined)
{
    pid_t child = fork_connected(&confined->socket);
    if (child == 0)
        serve(confined->socket);
    confined->child = child < 0 ? 0 : child;
    return child > 0;
}

void confined_dismiss(ConfinedCheck *confined)
{
    if (confined->child && move_aside(confined->child))
        fd_close(&confined->socket);
}

void confined_stop(ConfinedCheck *confined)
{
    if (!confined->child)
        return;
    fd_close(&confined->socket);
    if (!end_child(confined->child))
        warn_user("cannot end the checker: %m");
    confined->child = 0;
}

static bool is_ready(const ConfinedCheck *confined, short event)
{
    struct pollfd wait = {.fd = confined->socket, .events = event};
    const Patience *patience = confined->patience;
    int ready = 0;
    do
        ready = (int)TEMP_FAILURE_RETRY(
            poll(&wait, 1, patience ? PATIENCE_MILLISECONDS : milliseconds_until(confined->deadline)));
    while (!ready && patience && monotonic_now() < confined->deadline && patience->keep_waiting(patience->context));
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

static bool give_up(ConfinedCheck *confined, Error *error)
{
    const char *what = errno == ETIMEDOUT ? "ran out of time" : "crashed or ran out of memory";
    confined->has_died = errno == EPIPE || errno == ECONNRESET;
    fd_close(&confined->socket);
    int status = kill(confined->child, SIGKILL) == 0 ? await_child(confined->child) : -1;
    confined->child = 0;
    confined->is_unavailable = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNCONFINED;
    return confined->is_unavailable
               ? fail(error, "cannot confine the checker; use Linux 5.19 or later, built with seccomp")
               : fail(error, "the check %s", what);
}

static void add_string(Builder *message, const char *string)
{
    builder_add_string(message, string ? string : "");
    builder_add_char(message, '\0');
}

static bool ask(ConfinedCheck *confined, const CheckContext *context, const CheckInput *input, Error *error)
{
    confined->is_unavailable = !confined->child && !start(confined);
    if (confined->is_unavailable)
        return fail_errno(error, "cannot start the checker");
    SCOPED_ARENA arena = {0};
    Question question = {
        *context, *context->policy, input->language, input->is_program, input->is_starting, input->code.length, 0};
    Builder message = {.arena = &arena};
    builder_add(&message, (Text){(const char *)&question, sizeof question});
    builder_add(&message, input->code);
    builder_add_char(&message, '\0');
    add_string(&message, input->folder);
    add_string(&message, input->real_path);
    add_string(&message, input->starter);
    FOR_EACH (word, input->argv)
        add_string(&message, *word);
    question.size = message.length - sizeof question;
    memcpy(message.bytes, &question, sizeof question);

    confined->deadline = monotonic_now() + BASE_SECONDS + SECONDS_PER_MIB * (double)message.length / MIB;
    for (Text rest = builder_text(&message); rest.length;) {
        ssize_t sent = send(confined->socket, rest.start, rest.length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && (errno != EAGAIN || !is_ready(confined, POLLOUT)))
            return give_up(confined, error);
        rest = text_after(rest, sent < 0 ? 0 : (size_t)sent);
    }
    return true;
}

static bool receive(const ConfinedCheck *confined, void *buffer, size_t length)
{
    for (size_t filled = 0; filled < length;) {
        ssize_t count =
            is_ready(confined, POLLIN) ? read(confined->socket, (char *)buffer + filled, length - filled) : -1;
        if (count == 0)
            errno = EPIPE;
        if (count <= 0)
            return false;
        filled += (size_t)count;
    }
    return true;
}

static bool await_answer(ConfinedCheck *confined, const Policy *policy, CheckReport *report, Error *error)
{
    errno = 0;
    if (!receive(confined, report, offsetof(CheckReport, findings)) || report->count > FINDINGS_MAX ||
        report->language > LANGUAGE_UNKNOWN || !receive(confined, report->findings, report->count * sizeof(RuleMatch)))
        return give_up(confined, error);
    for (unsigned index = 0; index < report->count; index++) {
        const RuleMatch *finding = &report->findings[index];
        if (finding->rule >= policy->rules.count || finding->text[FINDING_TEXT_MAX] ||
            finding->subject[FINDING_SUBJECT_MAX])
            return give_up(confined, error);
    }
    return true;
}

bool confined_check(ConfinedCheck *confined, const CheckContext *context, const CheckInput *input, CheckReport *report,
                    Error *error)
{
    /* A checker that has waited may have been killed meanwhile. Only the death of a new one is the code's doing. */
    for (;;) {
        bool has_waited = confined->child;
        if (ask(confined, context, input, error) && await_answer(confined, context->policy, report, error))
            return true;
        if (!has_waited || !confined->has_died)
            return false;
    }
}
