/* Other machines' records. They are staged first, so that a slow source locks nothing and a bad one changes nothing. */
#include "audit/ledger/chain.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#define STAGE "CREATE TEMP TABLE IF NOT EXISTS staged(chain TEXT, seq INT, line TEXT, UNIQUE(chain, seq))"

static bool stage_line(Ledger *ledger, Text line, Error *error)
{
    SCOPED_ARENA arena = {0};
    Summary record;
    const Seal *seal = &record.seal;
    if (memchr(line.start, '\0', line.length) || utf8_valid_length(line) < line.length)
        return fail(error, "it is not UTF-8 text; save the records as UTF-8");
    if (!summary_read(&arena, line, &record, error))
        return false;
    if (!*seal->chain)
        return is_word_in(record.type, "output sample") || record.is_bare_operation ||
               fail(error, "it is from no ledger; make the records with --ledger or --agent-id");
    if (!is_chain_name(seal->chain) || seal->run < 1 || seal->run > seal->seq || !seal_holds(&arena, line, seal))
        return fail(error, "it does not match its hash; import the lines exactly as jailexec printed them");
    const Value *values = VALUES(STRING(seal->chain), NUMBER(seal->seq), BYTES(line));
    return db_run(ledger,
                  "INSERT INTO staged VALUES(?, ?, ?) ON CONFLICT DO UPDATE SET seq = seq WHERE line = excluded.line",
                  values) ||
           ledger->has_failed || fail(error, "another record of the same number came before it");
}

static void stage_lines(Ledger *ledger, LineReader *reader, const char *name)
{
    SCOPED_ARENA arena = {0};
    Text line;
    Error error;
    for (LineState state; !ledger->has_failed && (state = lines_next(reader, &line)) != LINE_NONE;)
        if (state == LINE_TOO_LARGE || !stage_line(ledger, text_trim(text_without_bom(line)), &error))
            db_fail(ledger, "%s:%zu: %s; nothing was imported", name, reader->number,
                    state == LINE_TOO_LARGE ? lines_excess(reader, &arena) : error.message);
}

bool ledger_stage(Ledger *ledger, int fd, const char *name, Error *error)
{
    /* A record has its request's meta, and its code and output besides. */
    LineReader reader = {fd, {4 * REQUEST_BYTES_MAX, 2 * (size_t)JSON_VALUES_MAX}};
    db_script(ledger, STAGE);
    db_begin_reading(ledger);
    while (!ledger->has_failed && !reader.has_ended) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, -1) < 0 && errno != EINTR)
            db_fail(ledger, "cannot wait for %s: %m", name);
        lines_read(&reader);
        if (reader.error)
            db_fail(ledger, "cannot read %s: %s", name, strerror(reader.error));
        stage_lines(ledger, &reader, name);
    }
    lines_close(&reader);
    return db_commit(ledger, error);
}

/* Two records of one number, or neighbours that do not link; or a record of our own chain that we never wrote. */
static void refuse_forks(Ledger *ledger)
{
    FOR_ROWS (row, ledger,
              "WITH new AS (SELECT chain, seq, " SEAL_HASH_SQL " hash, " SEAL_PREVIOUS_SQL " previous FROM staged) "
              "SELECT chain, seq FROM new WHERE "
              "hash != (SELECT " SEAL_HASH_SQL " FROM records WHERE chain = new.chain AND seq = new.seq) OR "
              "hash != (SELECT " SEAL_PREVIOUS_SQL " FROM records WHERE chain = new.chain AND seq = new.seq + 1) OR "
              "previous != (SELECT " SEAL_HASH_SQL " FROM records WHERE chain = new.chain AND seq = new.seq - 1) OR "
              "previous != (SELECT " SEAL_HASH_SQL " FROM staged WHERE chain = new.chain AND seq = new.seq - 1) OR "
              "(seq = 1 AND previous != '" NO_HASH "') OR seq > (SELECT seq FROM head WHERE chain = new.chain)",
              NULL)
        db_fail(ledger,
                "record %s of the chain %s contradicts what is known of that chain; it was rewritten, or a state "
                "folder was copied and used twice; nothing was imported",
                row_text(row, 1).start, row_text(row, 0).start);
}

/* Moves in the next unbroken stretch after `span`, and makes `span` that stretch. False if there is none. */
static bool merge_next(Ledger *ledger, Arena *arena, SpanList prunes, Span *span)
{
    Span after = *span;
    bool has_any = false;
    FOR_ROWS (
        row, ledger,
        "SELECT line, chain, seq FROM staged WHERE (chain, seq) > (?, ?) AND chain NOT IN (SELECT chain FROM head) "
        "AND NOT EXISTS (SELECT 1 FROM records WHERE chain = staged.chain AND seq = staged.seq) ORDER BY chain, seq",
        VALUES(STRING(after.chain), NUMBER(after.last))) {
        SCOPED_ARENA scratch = {0};
        int64_t seq = sqlite3_column_int64(row, 2);
        if (has_any &&
            (!text_is(row_text(row, 1), span->chain) || seq != span->last + 1 || seq - span->first == RECORDS_AT_ONCE))
            break;
        Summary record;
        Error ignored;
        Span pruned = pruned_part(prunes, row_text(row, 1).start);
        if (seq <= pruned.last || !summary_read(&scratch, row_text(row, 0), &record, &ignored))
            continue;
        if (seq == pruned.last + 1 && !equal(record.seal.previous, pruned.hash))
            db_fail(ledger, "record %" PRId64 " of the chain %s does not follow the part that was pruned", seq,
                    record.seal.chain);
        chain_insert(ledger, &scratch, row_text(row, 0), &record);
        if (!has_any)
            *span = (Span){row_string(arena, row, 1), seq};
        span->last = seq;
        has_any = true;
    }
    span->hash = hash_at(ledger, arena, span->chain, span->last);
    return has_any;
}

bool ledger_merge(Ledger *ledger, LineVisitor *visit, void *context, Error *error)
{
    SCOPED_ARENA arena = {0};
    refuse_forks(ledger);
    Span span = {""};
    for (bool has_more = true; has_more; ledger_yield(ledger)) {
        SCOPED_ARENA scratch = {0};
        StringList lines = {0};
        db_begin_writing(ledger);
        SpanList prunes = noted_spans(ledger, &scratch, "prune", INT64_MAX);
        for (int64_t count = 0; count < RECORDS_AT_ONCE && (has_more = merge_next(ledger, &arena, prunes, &span));) {
            LIST_ADD(&scratch, &lines,
                     chain_append(ledger, &scratch, span_record(&scratch, "import", span), &(int64_t){0}).start);
            count += span.last - span.first + 2;
        }
        if (!db_commit(ledger, error))
            return false;
        FOR_EACH (line, lines)
            visit(text_trim(text_of(*line)), context);
    }
    return true;
}
