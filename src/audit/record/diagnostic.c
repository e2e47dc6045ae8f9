#include "audit/record/diagnostic.h"

#include "base/secrets.h"

#include <utf8proc.h>

enum { CHARACTERS_BEFORE = 60, EXCERPT_BYTES = 240, QUESTION_BYTES = 4000 };

__attribute__((format(printf, 2, 3))) static void add_line(Builder *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line =
        text_copy(out->arena, secrets_blank(out->arena, text_of(arena_vformat(out->arena, format, arguments))));
    va_end(arguments);
    disarm_controls(line);
    builder_format(out, "%s\n", line);
}

static Text skip_characters(Text text, unsigned count)
{
    for (; count && text.length; count--)
        do
            text = text_after(text, 1);
        while (text.length && (*text.start & 0xC0) == 0x80);
    return text;
}

/* The cells that the text takes on a terminal. */
static size_t width_of(Arena *arena, Text text)
{
    char *shown = text_copy(arena, text);
    disarm_controls(shown);
    size_t width = 0;
    for (utf8proc_int32_t codepoint = 0; *shown; width += (size_t)utf8proc_charwidth(codepoint))
        shown += utf8proc_iterate((const utf8proc_uint8_t *)shown, -1, &codepoint);
    return width;
}

static void add_excerpt(Builder *out, Text code, const Finding *finding)
{
    Text line = text_take_line(&code);
    for (unsigned number = 1; number < finding->line; number++)
        line = text_take_line(&code);
    unsigned hidden = finding->column > CHARACTERS_BEFORE ? finding->column - CHARACTERS_BEFORE : 0;
    line = utf8_prefix(skip_characters(line, hidden), EXCERPT_BYTES);
    Text marked = skip_characters(line, finding->column - 1 - hidden);
    size_t indent = width_of(out->arena, text_between(line.start, marked.start));
    size_t length = width_of(out->arena, utf8_prefix(marked, strlen(finding->text)));
    char *tail = arena_alloc(out->arena, length + 1, 1);
    memset(tail, '~', length ? length - 1 : 0);
    add_line(out, "%5u | %s", finding->line, text_copy(out->arena, line));
    add_line(out, "      | %*s^%s", (int)indent, "", tail);
}

Text describe_findings(Arena *arena, const Event *event)
{
    const Request *request = event->submission->request;
    const char *source = request->file ? request->file : request->is_program ? "<command>" : "<code>";
    Builder out = {.arena = arena};
    FOR_EACH (finding, event->assessment->findings) {
        if (finding->rule->action < RULE_ASK || finding->is_approved)
            continue;
        const char *severity = event->submission->is_audit_only    ? "warning"
                               : finding->rule->action == RULE_ASK ? "needs approval"
                                                                   : "error";
        add_line(&out, "%s:%u:%u: %s: %s [%s]", source, finding->line, finding->column, severity, finding->message,
                 finding->rule->id);
        add_excerpt(&out, event->submission->input, finding);
        if (finding->hint)
            add_line(&out, "      = hint: %s", finding->hint);
    }
    return builder_text(&out);
}

/* What the agent wrote comes last and behind a bar, so that it cannot pass for our words. */
Text describe_question(Arena *arena, const Event *event)
{
    Builder out = {.arena = arena};
    FOR_EACH (finding, event->assessment->findings) {
        if (finding->rule->action != RULE_ASK || finding->is_approved)
            continue;
        add_line(&out, "Needs your approval: %s [%s, line %u]", finding->message, finding->rule->id, finding->line);
        if (event->submission->code.length > QUESTION_BYTES)
            add_excerpt(&out, event->submission->input, finding);
    }

    Text shown = utf8_prefix(event->submission->code, QUESTION_BYTES);
    if (shown.length < event->submission->code.length)
        add_line(&out, "Only the first %zu of its %zu bytes are shown.", shown.length, event->submission->code.length);
    while (shown.length)
        add_line(&out, "| %s", text_copy(arena, text_take_line(&shown)));
    if (event->submission->justification)
        add_line(&out, "The agent's reason: %s",
                 text_copy(arena, utf8_prefix(text_of(event->submission->justification), EXCERPT_BYTES)));
    return builder_text(&out);
}

/* The payload has met an error of its own for a refused write or call. If that ended it, the hint says so. */
static bool is_worth_a_line(const Outcome *outcome, const Violation *violation)
{
    if (violation->was_allowed || violation->is_undone || violation->kind == VIOLATION_EXEC)
        return true;
    if (violation->is_harmless || outcome->status == STATUS_OK)
        return false;
    return violation->kind == VIOLATION_NETWORK || outcome->status != STATUS_FAILED;
}

Text describe_outcome(Arena *arena, const Event *event, size_t warnings_shown)
{
    const Outcome *outcome = event->outcome;
    bool has_hint = outcome->hint && !outcome->reason;
    Builder out = {.arena = arena};
    FOR_EACH (violation, outcome->violations) {
        if (!is_worth_a_line(outcome, violation))
            continue;
        add_line(&out, "jailexec: %s %s: %s%s%s%s", violation->was_allowed ? "would stop" : "stopped",
                 violation->target, violation->message, violation->rule ? " [" : "",
                 violation->rule ? violation->rule : "", violation->rule ? "]" : "");
        if (violation->hint && !has_hint)
            add_line(&out, "jailexec: hint: %s", violation->hint);
    }
    /* The payload saw at most a reset connection, so only we can say why it failed. */
    StringList printed = {0};
    FOR_EACH (each, outcome->traffic.connections) {
        if (outcome->status == STATUS_OK || !(*each)->error || list_contains(printed, (*each)->error))
            continue;
        LIST_ADD(arena, &printed, (*each)->error);
        add_line(&out, "jailexec: the connection to %s:%u failed: %s", (*each)->host, (*each)->port, (*each)->error);
    }
    for (size_t index = warnings_shown; index < event->warnings->count; index++)
        add_line(&out, "jailexec: %s", event->warnings->items[index]);
    if (event->workspace->has_dropped)
        add_line(&out, "jailexec: " HOW_TO_KEEP);
    if (event->workspace->is_applied && event->workspace->sandbox)
        add_line(&out, "jailexec: applied; 'jailexec sandbox undo %s' takes it back", event->workspace->sandbox);
    if (outcome->session.is_running)
        add_line(&out, "jailexec: started the job %s; 'jailexec session logs %s %s' has its output",
                 outcome->session.job, outcome->session.name, outcome->session.job);
    if (has_hint)
        add_line(&out, "jailexec: hint: %s", outcome->hint);
    if (outcome->reason && outcome->reason != REASON_POLICY)
        add_line(&out, "jailexec: %s", outcome->message);
    return builder_text(&out);
}
