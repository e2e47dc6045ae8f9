#include "audit/record/json.h"
#include "audit/report/report.h"
#include "base/fd.h"
#include "cli/reader.h"
#include "cli/table.h"
#include "policy/lock.h"
#include "store/client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_BROKEN = 1, CHECKPOINT_BYTES_MAX = 4096 };

typedef struct {
    Reader reader;
    StringList operands;
    bool is_broken;
} Log;

static bool fail_absent(Reader *reader)
{
    return fail(&reader->error, "there is no ledger in %s; a run with --agent-id or --ledger starts one",
                reader->state);
}

static bool add_run(Arena *arena, const Summary *run, void *table)
{
    json_auto_t *row = json_object();
    put_string(row, "time", run->start_time);
    put_string(row, "agent", run->agent);
    put_string(row, "session", run->session);
    put_string(row, "status", run->status);
    put_count(row, "exit", (unsigned)run->exit_code);
    put_rounded(row, "ms", run->seconds * 1000, 1);
    put_string(row, "why", *run->rule ? run->rule : run->reason);
    put_string(row, "code", run->code);
    table_add(table, json_line(arena, row, NULL));
    return true;
}

static bool add_record(Text line, void *table)
{
    table_add(table, line);
    return true;
}

/* A row is a whole request, unless records of another type are asked for. */
static bool print_table(Reader *reader)
{
    static const Column of_runs[] = {{"TIME", "time", CELL_TIME},
                                     {"AGENT", "agent"},
                                     {"SESSION", "session"},
                                     {"STATUS", "status"},
                                     {"EXIT", "exit"},
                                     {"MS", "ms"},
                                     {"REASON", "why"},
                                     {"CODE", "code", CELL_CODE},
                                     {0}};
    static const Column of_checks[] = {{"TIME", "time", CELL_TIME},
                                       {"AGENT", "agent_id"},
                                       {"PROFILE", "profile"},
                                       {"VERDICT", "verdict"},
                                       {"RISK", "risk_score"},
                                       {"CODE", "code", CELL_CODE},
                                       {0}};
    static const Column of_others[] = {{"TIME", "time", CELL_TIME},
                                       {"AGENT", "agent_id"},
                                       {"TYPE", "type"},
                                       {"RULE", "rule"},
                                       {"MESSAGE", "message"},
                                       {0}};
    const char *type = reader->filter.type ? reader->filter.type : "result";
    Table table = {reader->arena, equal(type, "result") ? of_runs : equal(type, "check") ? of_checks : of_others};
    if (table.columns == of_runs ? !ledger_runs(reader->ledger, &reader->filter, add_run, &table, &reader->error)
                                 : !ledger_lines(reader->ledger, &reader->filter, add_record, &table, &reader->error))
        return false;
    reader_print(reader, table_text(&table));
    return true;
}

static bool print_records(Log *log)
{
    Reader *reader = &log->reader;
    bool wants_table = false;
    if (!choose_format(reader->options, &wants_table, &reader->error))
        return false;
    if (!ledger_exists(reader->ledger) && !fail_absent(reader))
        warn_user("%s", reader->error.message);
    return wants_table ? print_table(reader)
                       : ledger_lines(reader->ledger, &reader->filter, reader_print_line, reader, &reader->error);
}

static bool print_cypher(Arena *arena, const Summary *run, void *reader)
{
    return reader_print(reader, cypher_of_run(arena, run));
}

static bool export(Log *log)
{
    Reader *reader = &log->reader;
    const char *format = reader->options->format ? lower_case(reader->arena, reader->options->format) : "jsonl";
    if (is_word_in(format, "jsonl table"))
        return print_records(log);
    if (!equal(format, "cypher"))
        return fail(&reader->error, "--format: '%.100s' is not one of: jsonl, cypher, table", format);
    reader_print(reader, text_of(CYPHER_CONSTRAINTS));
    return ledger_runs(reader->ledger, &reader->filter, print_cypher, reader, &reader->error);
}

static bool print_head(Log *log)
{
    Reader *reader = &log->reader;
    Span head;
    if (!ledger_exists(reader->ledger))
        return fail_absent(reader);
    if (!ledger_head(reader->ledger, reader->arena, &head, &reader->error))
        return false;
    reader_print(reader, span_record(reader->arena, "head", head));
    return true;
}

static bool parse_checkpoint(Arena *arena, Text text, Span *checkpoint)
{
    Summary record;
    Error ignored;
    text = text_trim(text_without_bom(text));
    StringList parts = list_split(arena, lower_case(arena, text_copy(arena, text)), ":");
    /* jq may have spread the record over several lines. */
    if (!summary_read(arena, text_of(list_join(arena, list_split(arena, text_copy(arena, text), "\r\n\t"), "")),
                      &record, &ignored) &&
        parts.count == 3)
        record.span = (Span){parts.items[0], 1, strtoll(parts.items[1], NULL, 10), parts.items[2]};
    *checkpoint = record.span;
    return is_chain_name(checkpoint->chain) && strlen(checkpoint->hash) == strlen(NO_HASH) && checkpoint->last >= 0;
}

static bool verify(Log *log)
{
    Reader *reader = &log->reader;
    const char *given = reader->options->head;
    Span checkpoint;
    Text content;
    if (given && !parse_checkpoint(reader->arena, text_of(given), &checkpoint) &&
        !(read_file(reader->arena, AT_FDCWD, given, CHECKPOINT_BYTES_MAX, &content) &&
          parse_checkpoint(reader->arena, content, &checkpoint)))
        return fail(&reader->error,
                    "--head takes what 'jailexec log head' printed, its checkpoint, or a UTF-8 file of either");
    if (!given && !ledger_exists(reader->ledger))
        return fail_absent(reader);
    Verification verification;
    if (!ledger_verify(reader->ledger, reader->arena, given ? &checkpoint : NULL, &verification, &reader->error))
        return false;
    log->is_broken = verification.problem;
    if (verification.message)
        warn_user("%s", verification.message);
    reader_print(reader, verify_record(reader->arena, &verification));
    return true;
}

static bool stage_file(Reader *reader, const char *path)
{
    if (equal(path, "-"))
        return ledger_stage(reader->ledger, STDIN_FILENO, "stdin", &reader->error);
    SCOPED_FD file = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return file >= 0 ? ledger_stage(reader->ledger, file, path, &reader->error)
                     : fail_errno(&reader->error, "cannot read %s", path);
}

static bool import(Log *log)
{
    Reader *reader = &log->reader;
    if (!log->operands.count && isatty(STDIN_FILENO))
        return fail(&reader->error, "name the files to import, or pipe the records in");
    if (!log->operands.count)
        LIST_ADD(reader->arena, &log->operands, "-");
    FOR_EACH (path, log->operands)
        if (!stage_file(reader, *path))
            return false;
    return ledger_merge(reader->ledger, reader_print_line, reader, &reader->error);
}

/* Only an explicit drop destroys unapplied work. The workspace's old versions go if --force says so. */
static bool prune_sandbox(Reader *reader, const char *name, double before, Error *error)
{
    SCOPED_ARENA arena = {0};
    SCOPED_CLIENT client = CLIENT_CLOSED;
    Sandbox *sandbox = &client.sandbox;
    SandboxCommand described = {SANDBOX_DESCRIBE};
    const SandboxContents *contents = &described.contents;
    struct stat status;
    if (!sandbox_peek(&arena, reader->state, name, sandbox, error))
        return false;
    if (sandbox_last_use(sandbox) >= before || (stat(sandbox->path, &status) == 0 && status.st_uid != geteuid()))
        return true;
    if (!client_open(&arena, &(SandboxRequest){reader->state, name, .cancellation = -1}, (SandboxNeeds){0}, &client,
                     error))
        return error->code == ERROR_BUSY || error->code == ERROR_IN_SESSION || error->code == ERROR_ABSENT;
    if (!sandbox_is_sound(sandbox, error) || !client_command(&client, &described, error))
        return false;
    if (sandbox_last_use(sandbox) >= before)
        return true;
    bool holds_work = contents->pending.count || contents->has_kept || contents->has_system;
    if (holds_work || (contents->replaced && !reader->options->is_forced)) {
        warn_user("the sandbox '%s' stays, as it holds %s; %s drops it", name, describe_contents(&arena, contents),
                  holds_work ? "'jailexec sandbox drop'" : "--force");
        return true;
    }
    return client_do(&client, SANDBOX_REMOVE, error) &&
           (reader_print(reader, sandbox_record(&arena, &(SandboxReport){name, "drop", sandbox->workspace,
                                                                         .applies = contents->applies})) ||
            fail(error, "cannot write to stdout"));
}

/* If one sandbox cannot be dropped, the others still are. */
static bool prune_sandboxes(Reader *reader, double before)
{
    bool succeeded = true;
    StringList names = sandbox_names(reader->arena, reader->state);
    FOR_EACH (name, names) {
        Error error;
        if (prune_sandbox(reader, *name, before, &error))
            continue;
        warn_user("%s", error.message);
        succeeded = fail(&reader->error, "not every unused sandbox was dropped");
    }
    return succeeded;
}

static bool prune(Log *log)
{
    Reader *reader = &log->reader;
    const Options *options = reader->options;
    double before = calendar_now() - reader->policy.ledger.keep;
    if (options->run.agent)
        return fail(&reader->error, "a chain is pruned from its start, for all agents; leave out --agent-id");
    return (!options->older_than || parse_moment("--older-than", options->older_than, &before, &reader->error)) &&
           locks_allow_pruning(&reader->policy, calendar_now() - before, &reader->error) &&
           ledger_prune(reader->ledger, before, reader_print_line, reader, &reader->error) &&
           (!options->prunes_sandboxes || prune_sandboxes(reader, before));
}

int command_log(Arena *arena, Options *options)
{
    static const struct {
        const char *name;
        bool (*run)(Log *log);
        const char *options;
    } actions[] = {{"", print_records, FILTER_OPTIONS " --type --format"},
                   {"export", export, FILTER_OPTIONS " --format"},
                   {"head", print_head, ""},
                   {"verify", verify, "--head"},
                   {"import", import, ""},
                   {"prune", prune, "--older-than --sandboxes --force"}};
    Log log = {.operands = list_from(options->operands, options->operands.count > 0)};
    list_extend(arena, &log.operands, options->after_separator);
    for (size_t index = 0; index < COUNT_OF(actions); index++) {
        bool imports = actions[index].run == import;
        if (!equal(actions[index].name, options->operands.count ? options->operands.items[0] : "") ||
            (log.operands.count && !imports))
            continue;
        bool succeeded =
            reader_open(&log.reader, arena, options, actions[index].options, imports) && actions[index].run(&log);
        int status = reader_finish(&log.reader, succeeded);
        return !status && log.is_broken ? EXIT_BROKEN : status;
    }
    warn_user("write 'jailexec log' alone, or with: verify, head, import [FILE...], export or prune");
    return EXIT_JAILEXEC_FAILED;
}
