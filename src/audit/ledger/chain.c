#include "audit/ledger/chain.h"

#include "audit/ledger/counters.h"
#include "base/path.h"

Span chain_head(Ledger *ledger, Arena *arena)
{
    FOR_ROWS (row, ledger, "SELECT chain, seq, hash FROM head", NULL)
        return (Span){row_string(arena, row, 0), 1, sqlite3_column_int64(row, 1), row_string(arena, row, 2)};
    db_fail(ledger, "the ledger %s has lost the head of its chain; move it aside", ledger->path);
    return (Span){"", 1, 0, NO_HASH};
}

static void add_term(Arena *arena, StringList *terms, const char *kind, const char *value)
{
    if (*value)
        LIST_ADD(arena, terms, arena_format(arena, "%s:%s", kind, value));
}

StringList terms_of(Arena *arena, const Summary *record)
{
    StringList terms = {0};
    add_term(arena, &terms, "type", is_word_in(record->type, "import prune") ? record->type : "");
    add_term(arena, &terms, "agent",
             record->seal.seq == record->seal.run || equal(record->type, "result") ? record->agent : "");
    add_term(arena, &terms, "status", record->status);
    add_term(arena, &terms, "rule", record->rule);
    FOR_EACH (finding, record->findings)
        add_term(arena, &terms, "rule", finding->rule);
    FOR_EACH (violation, record->violations)
        add_term(arena, &terms, "rule", violation->rule);
    FOR_EACH (file, record->files) {
        add_term(arena, &terms, "file", file->path);
        add_term(arena, &terms, "file",
                 *record->workspace == '/' ? path_resolve(arena, record->workspace, file->path) : "");
    }
    return terms;
}

void add_terms(Ledger *ledger, Arena *arena, const Summary *record)
{
    StringList terms = terms_of(arena, record);
    FOR_EACH (term, terms)
        db_run(ledger, "INSERT OR IGNORE INTO terms VALUES(?, ?, ?)",
               VALUES(STRING(*term), STRING(record->seal.chain), NUMBER(record->seal.run)));
}

void chain_insert(Ledger *ledger, Arena *arena, Text line, const Summary *record)
{
    const Seal *seal = &record->seal;
    db_run(ledger, "INSERT INTO records VALUES(NULL, ?, ?, ?, ?, ?)",
           VALUES(STRING(seal->chain), NUMBER(seal->seq), NUMBER(seal->run), STRING(record->time), BYTES(line)));
    add_terms(ledger, arena, record);
}

Text chain_append(Ledger *ledger, Arena *arena, Text line, int64_t *run)
{
    Span head = chain_head(ledger, arena);
    *run = *run ? *run : head.last + 1;
    Seal seal = {head.chain, head.last + 1, *run, head.hash};
    Text sealed = seal_line(arena, line, &seal);
    Summary record;
    Error error;
    if (!summary_read(arena, sealed, &record, &error))
        db_fail(ledger, "the record cannot be stored, as %s", error.message);
    chain_insert(ledger, arena, sealed, &record);
    db_run(ledger, "UPDATE head SET seq = ?, hash = ?", VALUES(NUMBER(seal.seq), STRING(seal.hash)));
    count_record(ledger, &record);
    return text_of(arena_format(arena, "%s\n", sealed.start));
}

const char *hash_at(Ledger *ledger, Arena *arena, const char *chain, int64_t seq)
{
    return db_string(ledger, arena, "SELECT " SEAL_HASH_SQL " FROM records WHERE chain = ? AND seq = ?",
                     VALUES(STRING(chain), NUMBER(seq)));
}

SpanList noted_spans(Ledger *ledger, Arena *arena, const char *type, int64_t last)
{
    SpanList spans = {0};
    FOR_ROWS (row, ledger,
              "SELECT line FROM head CROSS JOIN terms CROSS JOIN records WHERE term = 'type:' || ? AND terms.chain = "
              "head.chain "
              "AND records.chain = head.chain AND records.seq = terms.run AND terms.run <= ? ORDER BY terms.run",
              VALUES(STRING(type), NUMBER(last))) {
        SCOPED_ARENA scratch = {0};
        Summary record;
        Error ignored;
        /* A record that cannot be read is skipped here. Verification reports it when it gets there. */
        if (summary_read(&scratch, row_text(row, 0), &record, &ignored) && equal(record.type, type))
            LIST_ADD(arena, &spans,
                     (Span){arena_string(arena, record.span.chain), record.span.first, record.span.last,
                            arena_string(arena, record.span.hash)});
    }
    return spans;
}

Span pruned_part(SpanList prunes, const char *chain)
{
    Span latest = {chain, 1, 0, NO_HASH};
    FOR_EACH (span, prunes)
        if (equal(span->chain, chain) && span->last > latest.last)
            latest = *span;
    return latest;
}

bool ledger_head(Ledger *ledger, Arena *arena, Span *head, Error *error)
{
    db_begin_reading(ledger);
    *head = chain_head(ledger, arena);
    head->first = pruned_part(noted_spans(ledger, arena, "prune", INT64_MAX), head->chain).last + 1;
    return db_commit(ledger, error);
}
