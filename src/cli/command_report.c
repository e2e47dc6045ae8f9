/* The commands that sum the ledger up: metrics, report and policy suggest. */
#include "audit/report/report.h"
#include "base/fd.h"
#include "cli/help.h"
#include "cli/reader.h"

#include <fcntl.h>

static bool takes_operands(Reader *reader, size_t most)
{
    const StringList *operands = &reader->options->operands;
    return operands->count <= most || fail(&reader->error, "unexpected '%s'; see %s", operands->items[most],
                                           help_command(reader->options->command).line);
}

int command_metrics(Arena *arena, Options *options)
{
    Reader reader;
    MeasureList measures = {0};
    bool succeeded = reader_open(&reader, arena, options, "", false) && takes_operands(&reader, 0) &&
                     ledger_measures(reader.ledger, arena, &measures, &reader.error);
    if (succeeded)
        reader_print(&reader, metrics_text(arena, measures));
    return reader_finish(&reader, succeeded);
}

/* The page holds the ledger's content, so only its owner may read it. */
static bool write_page(Reader *reader, Text page)
{
    const char *path = reader->options->operands.count ? reader->options->operands.items[0] : "-";
    if (equal(path, "-")) {
        reader_print(reader, page);
        return true;
    }
    SCOPED_FD file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (file >= 0 && write_all(file, page)) || fail_errno(&reader->error, "cannot write %s", path);
}

int command_report(Arena *arena, Options *options)
{
    Reader reader;
    Text page;
    return reader_finish(&reader, reader_open(&reader, arena, options, FILTER_OPTIONS, false) &&
                                      takes_operands(&reader, 1) &&
                                      report_page(arena, reader.ledger, &reader.filter, &page, &reader.error) &&
                                      write_page(&reader, page));
}

int command_suggest(Arena *arena, Options *options)
{
    Reader reader;
    Text policy;
    bool succeeded =
        reader_open(&reader, arena, options, FILTER_OPTIONS, false) && takes_operands(&reader, 1) &&
        suggest_policy(arena, reader.ledger, &reader.filter, &options->run.sources, &policy, &reader.error);
    if (succeeded)
        reader_print(&reader, policy);
    return reader_finish(&reader, succeeded);
}
