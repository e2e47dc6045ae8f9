#include "model/outcome.h"

#include "base/secrets.h"

#include <signal.h>
#include <sys/param.h>

enum { ARGUMENTS_MAX = 64, ARGUMENT_BYTES_MAX = 512, ARGV_BYTES_MAX = 2048 };

void outcome_decide(Outcome *outcome, Reason reason, const char *format, ...)
{
    if (outcome->reason)
        return;
    va_list arguments;
    va_start(arguments, format);
    outcome->message = arena_vformat(outcome->arena, format, arguments);
    va_end(arguments);
    outcome->reason = reason;
    outcome->signal = 0;
    outcome->hint = NULL;
    if (reason <= REASON_QUARANTINE) {
        outcome->status = STATUS_DENIED;
        outcome->exit_code = EXIT_REFUSED;
    } else if (reason == REASON_INPUT || reason == REASON_HOST) {
        outcome->status = STATUS_ERROR;
        outcome->exit_code = EXIT_JAILEXEC_FAILED;
    } else {
        outcome->status = reason == REASON_TIMEOUT ? STATUS_TIMEOUT : STATUS_KILLED;
        outcome->exit_code = reason == REASON_TIMEOUT ? EXIT_TIMED_OUT : EXIT_SIGNAL_BASE + SIGKILL;
    }
}

void outcome_refuse(Outcome *outcome, Refusal refusal)
{
    if (outcome->reason || !refusal.reason)
        return;
    outcome_decide(outcome, refusal.reason, "%s", refusal.message);
    outcome->hint = refusal.hint;
    outcome->retry_after = refusal.retry_after;
}

void outcome_cancel(Outcome *outcome, int signal_number)
{
    outcome_decide(outcome, REASON_CANCELLED, "jailexec got SIG%s", sigabbrev_np(signal_number));
    if (outcome->reason == REASON_CANCELLED)
        outcome->exit_code = EXIT_SIGNAL_BASE + signal_number;
}

/* Secrets are blanked first, as the cut could leave half of one. */
static Text excerpt(Arena *arena, const char *string)
{
    return utf8_prefix(secrets_blank(arena, text_of(string)), ARGUMENT_BYTES_MAX);
}

void outcome_add_program(Outcome *outcome, StringList argv, bool was_refused)
{
    if (outcome->programs.count == PROGRAMS_MAX) {
        outcome->programs_omitted++;
        return;
    }
    Program program = {.was_refused = was_refused};
    size_t bytes = 0;
    for (size_t index = 0; index < argv.count && index < ARGUMENTS_MAX && bytes < ARGV_BYTES_MAX; index++) {
        SCOPED_ARENA arena = {0};
        const char *kept = text_copy(outcome->arena, excerpt(&arena, argv.items[index]));
        LIST_ADD(outcome->arena, &program.argv, kept);
        program.is_cut = program.is_cut || strlen(argv.items[index]) > ARGUMENT_BYTES_MAX;
        bytes += strlen(kept);
    }
    program.is_cut = program.is_cut || program.argv.count < argv.count;
    LIST_ADD(outcome->arena, &outcome->programs, program);
}

static Violation *first_of_rule(const Outcome *outcome, const char *rule)
{
    FOR_EACH (known, outcome->violations)
        if (known->rule == rule)
            return known;
    return NULL;
}

/* A flood of mild violations must not hide that another rule was broken. */
static bool make_room_for(Outcome *outcome, const char *rule)
{
    Violation *last = &outcome->violations.items[VIOLATIONS_MAX - 1];
    for (Violation *candidate = last; candidate > outcome->violations.items && !first_of_rule(outcome, rule);
         candidate--) {
        if (first_of_rule(outcome, candidate->rule) != candidate) {
            *candidate = *last;
            outcome->violations.count--;
            return true;
        }
    }
    return false;
}

void outcome_add_violation(Outcome *outcome, Violation violation)
{
    SCOPED_ARENA arena = {0};
    Text target = excerpt(&arena, violation.target);
    FOR_EACH (known, outcome->violations) {
        if (known->kind == violation.kind && known->rule == violation.rule && text_is(target, known->target)) {
            known->count++;
            return;
        }
    }
    if (outcome->violations.count == VIOLATIONS_MAX) {
        outcome->violations_omitted++;
        if (!make_room_for(outcome, violation.rule))
            return;
    }
    violation.target = text_copy(outcome->arena, target);
    violation.message = arena_string(outcome->arena, violation.message);
    violation.hint = violation.hint ? arena_string(outcome->arena, violation.hint) : NULL;
    violation.count = 1;
    LIST_ADD(outcome->arena, &outcome->violations, violation);
}

void outcome_free(Outcome *outcome)
{
    for (size_t stream = 0; stream < COUNT_OF(outcome->output); stream++) {
        queue_free(&outcome->output[stream].head);
        queue_free(&outcome->output[stream].tail);
    }
}

void capture_add(Capture *capture, Text bytes, uint64_t limit)
{
    size_t tail_limit = limit / 2;
    size_t to_head = MIN(bytes.length, limit - tail_limit - capture->head.length);
    capture->total += bytes.length;
    queue_add(&capture->head, (Text){bytes.start, to_head});
    queue_add(&capture->tail, text_after(bytes, to_head));
    if (capture->tail.length > tail_limit)
        queue_drop(&capture->tail, capture->tail.length - tail_limit);
}

static bool is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

size_t unfinished_character(Text text)
{
    for (size_t length = 1; length <= 3 && length <= text.length; length++) {
        unsigned char byte = (unsigned char)text.start[text.length - length];
        if (!is_continuation((char)byte))
            return (byte >= 0xF0 ? 4U : byte >= 0xE0 ? 3U : byte >= 0xC0 ? 2U : 1U) > length ? length : 0;
    }
    return 0;
}

Text capture_text(Arena *arena, const Capture *capture)
{
    Text head = queue_content(&capture->head);
    Text tail = queue_content(&capture->tail);
    if (capture->total > head.length + tail.length) {
        head.length -= unfinished_character(head);
        for (int skipped = 0; skipped < 3 && tail.length && is_continuation(*tail.start); skipped++)
            tail = text_after(tail, 1);
    }
    Builder whole = {.arena = arena};
    builder_add(&whole, head);
    builder_add(&whole, tail);
    return builder_text(&whole);
}
