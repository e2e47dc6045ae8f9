#include "cli/reader.h"

#include "audit/record/json.h"
#include "base/path.h"

#include <errno.h>
#include <unistd.h>

bool parse_moment(const char *option, const char *text, double *time, Error *error)
{
    double ago = 0;
    if (!parse_duration(text, &ago))
        return parse_time(text, time) ||
               fail(error,
                    "%s: '%.100s' is neither a time ago, such as 2h or 7d, nor a date, such as 2026-01-31T12:00Z",
                    option, text);
    *time = calendar_now() - ago;
    /* Someone who thinks in days must not prune by seconds. */
    return !ago || !parse_number(text, &ago) || fail(error, "%s: give %s a unit: s, m, h or d", option, text);
}

static const char *lowered(Arena *arena, const char *word)
{
    return word ? lower_case(arena, word) : NULL;
}

static bool take_filter(Reader *reader)
{
    Arena *arena = reader->arena;
    const char *statuses = list_join(arena, (StringList){(const char **)STATUS_NAMES, COUNT_OF(STATUS_NAMES) - 1}, " ");
    const Filter *given = &reader->options->filter;
    double since = 0;
    double until = 0;
    if ((given->since && !parse_moment("--since", given->since, &since, &reader->error)) ||
        (given->until && !parse_moment("--until", given->until, &until, &reader->error)))
        return false;
    if (given->since && given->until && until < since)
        return fail(&reader->error, "--until %.100s is earlier than --since %.100s", given->until, given->since);
    reader->filter =
        (Filter){.agent = reader->options->run.agent,
                 .status = lowered(arena, given->status),
                 .rule = lowered(arena, given->rule),
                 .file = given->file ? path_resolve(arena, "/", given->file) + (*given->file != '/') : NULL,
                 .since = given->since ? format_time(arena, since) : NULL,
                 .until = given->until ? format_time(arena, until) : NULL,
                 .session = reader->options->run.session.name,
                 .type = lowered(arena, given->type)};
    return !given->status || is_word_in(reader->filter.status, statuses) ||
           fail(&reader->error, "--status: '%.100s' is not one of: %s", given->status, statuses);
}

bool reader_open(Reader *reader, Arena *arena, Options *options, const char *own_options, bool may_create)
{
    *reader = (Reader){arena, options, state_folder(arena, options->run.state), .out = {.fd = STDOUT_FILENO}};
    Error *error = &reader->error;
    if (!has_no_foreign_option(options, own_options, error) || !take_filter(reader) ||
        !load_policy_sources(arena, options, error) ||
        !policy_load_for(arena, &options->run.sources, options->run.agent, &reader->policy, error) ||
        !(reader->ledger = ledger_open(reader->state, may_create, error)))
        return false;
    /* A ledger that is being proved stays as it is. What is stored can still be read on a full disk. */
    if (!list_contains(options->operands, "verify") && !ledger_sweep(reader->ledger, error))
        warn_user("warning: interrupted runs cannot be marked: %s", error->message);
    return true;
}

bool reader_print(Reader *reader, Text text)
{
    sink_add(&reader->out, text);
    return !reader->out.error && (!sink_is_full(&reader->out) || sink_flush(&reader->out, -1));
}

bool reader_print_line(Text line, void *context)
{
    SCOPED_ARENA arena = {0};
    /* Only a ledger that was tampered with holds such a line. */
    if (has_bare_controls(line)) {
        char *shown = text_copy(&arena, line);
        disarm_controls(shown);
        line = text_of(shown);
    }
    return reader_print(context, line) && reader_print(context, text_of("\n"));
}

int reader_finish(Reader *reader, bool succeeded)
{
    /* A reader such as head may leave early. */
    if (!sink_flush(&reader->out, -1) && reader->out.error != EPIPE && succeeded)
        succeeded = fail(&reader->error, "cannot write to stdout: %s", strerror(reader->out.error));
    queue_free(&reader->out.pending);
    ledger_close(&reader->ledger);
    if (!succeeded)
        warn_user("%s", reader->error.message);
    return succeeded ? 0 : EXIT_JAILEXEC_FAILED;
}
