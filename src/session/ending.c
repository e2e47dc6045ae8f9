#include "session/ending.h"

#include "base/units.h"
#include "session/path_hint.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

static bool writes_to_host(const JailPlan *plan)
{
    FOR_EACH (mount, plan->mounts)
        if (mount->kind == MOUNT_HOST && mount->writable)
            return true;
    return false;
}

void note_exit(const Watch *watch, Outcome *outcome, int status)
{
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->exit_code = outcome->signal ? EXIT_SIGNAL_BASE + outcome->signal : WEXITSTATUS(status);
    outcome->status = outcome->exit_code ? STATUS_FAILED : STATUS_OK;
    /* A shell passes its child's signal on as an exit code. */
    if (outcome->signal == SIGXFSZ || (outcome->exit_code == EXIT_SIGNAL_BASE + SIGXFSZ && writes_to_host(watch->plan)))
        outcome_decide(outcome, REASON_DISK, "a file reached %s, the limit for each file (--disk)",
                       describe_size(outcome->arena, watch->streams.limits->disk));
}

/* The kernel gives the same error for a missing program and for its missing interpreter. */
static const char *what_is_missing(Arena *arena, const Watch *watch, const char *program)
{
    return watch->prepared && shown_program(arena, watch->prepared, watch->plan, program)
               ? "cannot find its interpreter in the jail"
               : "not found in the jail";
}

void note_failed_start(const Watch *watch, Streams *streams, int cause)
{
    Outcome *outcome = streams->outcome;
    const char *program = watch->reports.argv.items[0];
    if (watch->reports.is_interpreter && (cause == EAGAIN || cause == ENOMEM)) {
        outcome_decide(outcome, REASON_HOST, "cannot start %s (%s); end some processes, and try again", program,
                       strerror(cause));
    } else if (watch->reports.is_interpreter && watch->plan->image.name) {
        outcome_decide(
            outcome, REASON_HOST,
            "cannot start %s in the image %s (%s); use an image that has it, or name a program, as in: -- sh -c CODE",
            program, watch->plan->image.name, strerror(cause));
    } else if (watch->reports.is_interpreter) {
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
        streams_add_line(
            streams, arena_format(outcome->arena, "jailexec: %s: %s\n", program,
                                  cause == ENOENT ? what_is_missing(outcome->arena, watch, program) : strerror(cause)));
    }
}

void note_brief_usage(Outcome *outcome, uint64_t largest_process_bytes)
{
    if (!outcome->peak.processes && largest_process_bytes)
        outcome->peak =
            (Usage){outcome->peak.cpu_seconds, MAX(outcome->peak.memory, largest_process_bytes), outcome->peak.disk, 1};
}

Refusal timeout_refusal(Arena *arena, const Limits *limits)
{
    return (Refusal){REASON_TIMEOUT,
                     arena_format(arena, "ran for %g s, which is the limit (--timeout)", limits->timeout)};
}
