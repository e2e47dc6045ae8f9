#include "session/hint.h"

#include "base/path.h"
#include "base/secrets.h"
#include "gate/refusal.h"
#include "plan/history.h"
#include "session/path_hint.h"

/* Of each stream. A tool says last why it gave up. */
enum { TAIL_BYTES = 16 * 1024, CODE_BYTES = 64 * 1024 };

static Text tail_of_output(Arena *arena, const Outcome *outcome)
{
    Builder tail = {.arena = arena};
    for (size_t stream = 0; stream < COUNT_OF(outcome->output); stream++) {
        Text text = capture_text(arena, &outcome->output[stream]);
        builder_add(&tail, text_after(text, text.length > TAIL_BYTES ? text.length - TAIL_BYTES : 0));
        builder_add_string(&tail, text.length ? "\n" : "");
    }
    return builder_text(&tail);
}

/* A hint is a courtesy, so a checker that fails here only costs the hint. */
static Complaints read_output(Run *run)
{
    SCOPED_ARENA arena = {0};
    Complaints complaints = {0};
    Text output = tail_of_output(&arena, &run->outcome);
    Text code = secrets_blank(&arena, utf8_prefix(run->submission.code, CODE_BYTES));
    if (!output.length && !memchr(code.start, '/', code.length))
        return complaints;
    return checker_find_complaints(&run->front->checker, run->arena, output, code, &complaints) ? complaints
                                                                                                : (Complaints){0};
}

static const Violation *last_refused(const Outcome *outcome, ViolationKind kind)
{
    const Violation *last = NULL;
    FOR_EACH (violation, outcome->violations)
        if (violation->kind == kind && !violation->was_allowed && !violation->is_harmless)
            last = violation;
    return last;
}

static const char *hint_for(Run *run, Complaint complaint)
{
    if (!run->submission.policy->has_path_hints || run->plan.isolation == ISOLATION_NONE)
        return NULL;
    if (complaint.use == USE_UNKNOWN && run->outcome.exit_code == EXIT_NOT_FOUND)
        complaint.use = USE_READ;
    FOR_EACH (violation, run->outcome.violations)
        if (violation->kind == VIOLATION_FILE && complaint.use < USE_WRITE &&
            equal(violation->target, path_resolve(run->arena, run->plan.start, complaint.path)))
            complaint.use = USE_WRITE;
    const Prepared *prepared = run->admission.prepared;
    const char *hint = hint_for_path(run->arena, prepared, &run->plan, complaint);
    if (hint || complaint.use >= USE_WRITE)
        return hint;
    hint = hint_for_pattern(run->arena, prepared, &run->plan, complaint.path);
    return hint ? hint : hint_for_interpreter(run->arena, prepared, &run->plan, complaint.path);
}

static const char *in_full(Arena *arena, const Violation *violation)
{
    return violation->hint ? arena_format(arena, "%s; %s", violation->message, violation->hint) : violation->message;
}

static bool is_in_outer_repository(const Run *run, const char *path)
{
    const OuterRepository *repository = &run->admission.prepared->repository;
    const char *resolved = path_resolve(run->arena, run->plan.start, path);
    const Mount *mount = mount_around(run->plan.mounts, resolved, true);
    return path_within(resolved, repository->common) && !(mount && mount->kind == MOUNT_PIN);
}

/* A flag for just the path that git names would not be enough. */
static const char *hint_for_git(Run *run, const Complaints *complaints)
{
    const OuterRepository *repository = &run->admission.prepared->repository;
    if (!repository->top || !run->submission.policy->has_path_hints)
        return NULL;
    const Violation *write = last_refused(&run->outcome, VIOLATION_FILE);
    bool is_gits = complaints->met_no_repository || (write && is_in_outer_repository(run, write->target)) ||
                   (complaints->met_read_only && !complaints->paths.count && complaints->met_fatal);
    FOR_EACH (complaint, complaints->paths)
        is_gits = is_gits || is_in_outer_repository(run, complaint->path);
    return is_gits ? history_advice(run->arena, repository, &run->plan) : NULL;
}

/* From the surest evidence to the weakest. */
static const char *choose_hint(Run *run)
{
    const Outcome *outcome = &run->outcome;
    FOR_EACH (violation, outcome->violations)
        if (is_about_namespaces(violation))
            return in_full(run->arena, violation);
    const Violation *start = last_refused(outcome, VIOLATION_EXEC);
    if (start)
        return start->hint;
    Complaints complaints = read_output(run);
    const char *advice = hint_for_git(run, &complaints);
    if (advice)
        return advice;
    FOR_EACH (complaint, complaints.paths) {
        const char *hint = hint_for(run, *complaint);
        if (hint)
            return hint;
    }
    /* Its message names the flag, and is printed with every failure. */
    if (last_refused(outcome, VIOLATION_NETWORK))
        return NULL;
    const Violation *write = last_refused(outcome, VIOLATION_FILE);
    const char *hint = write ? hint_for(run, (Complaint){write->target, USE_WRITE}) : NULL;
    if (write)
        return hint ? hint : write->message;
    const Violation *call = last_refused(outcome, VIOLATION_SYSCALL);
    if (run->plan.isolation == ISOLATION_LANDLOCK &&
        (call || complaints.met_missing_call || complaints.met_unsupported))
        return arena_format(run->arena,
                            "%s; the isolation landlock lacks some of what programs use, as jailexec-tools(7) lists, "
                            "so try --isolation namespaces, or run this step outside the jail",
                            call ? call->message : "a system call was refused");
    if (call || run->plan.isolation == ISOLATION_NONE)
        return call ? in_full(run->arena, call) : NULL;
    if (complaints.met_read_only && run->plan.watching != WATCH_ALL_FILES)
        return "a write was refused, and the output does not say where; --watch-files always names the path and the "
               "flag";
    return complaints.met_missing_call ? "a system call that the jail withholds may be the cause, as "
                                         "jailexec-syscalls(7) lists; " RUN_IT_OUTSIDE
                                       : NULL;
}

void find_hint(Run *run)
{
    if (run->outcome.status == STATUS_FAILED)
        run->outcome.hint = choose_hint(run);
}
