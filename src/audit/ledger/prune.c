/* Removes the oldest records of each chain. A prune record in our own chain then says where that chain starts. */
#include "audit/ledger/chain.h"

#include <sys/param.h>

/* The last record before the first that must stay. */
static int64_t last_old(Ledger *ledger, const char *chain, const char *before, bool is_own)
{
    int64_t last = (int64_t)db_number(ledger,
                                      "SELECT coalesce((SELECT min(run) - 1 FROM records INDEXED BY records_by_time "
                                      "WHERE time >= ?2 AND chain = ?1), "
                                      "(SELECT max(seq) FROM records WHERE chain = ?1))",
                                      VALUES(STRING(chain), STRING(before)));
    int64_t running = is_own ? (int64_t)db_number(ledger, "SELECT min(run) FROM running", NULL) : 0;
    return running ? MIN(last, running - 1) : last;
}

/* Whatever another machine's clock said, its records are older than the import that vouches for them. */
static int64_t last_imported(Ledger *ledger, const char *chain, int64_t own_last)
{
    SCOPED_ARENA arena = {0};
    int64_t last = 0;
    SpanList imports = noted_spans(ledger, &arena, "import", own_last);
    FOR_EACH (span, imports)
        last = equal(span->chain, chain) ? MAX(last, span->last) : last;
    return last;
}

/* Another record of the same request may stay and have the same terms, so those are added again. */
static void forget_terms(Ledger *ledger, Text line)
{
    SCOPED_ARENA arena = {0};
    Summary record;
    Summary sibling;
    Error ignored;
    StringList terms = summary_read(&arena, line, &record, &ignored) ? terms_of(&arena, &record) : (StringList){0};
    FOR_EACH (term, terms)
        db_run(ledger, "DELETE FROM terms WHERE term = ? AND chain = ? AND run = ?",
               VALUES(STRING(*term), STRING(record.seal.chain), NUMBER(record.seal.run)));
    FOR_ROWS (row, ledger, "SELECT line FROM records WHERE chain = ? AND run = ?",
              VALUES(STRING(record.seal.chain), NUMBER(record.seal.run)))
        if (summary_read(&arena, row_text(row, 0), &sibling, &ignored))
            add_terms(ledger, &arena, &sibling);
}

static bool prune_chain(Ledger *ledger, const char *chain, int64_t last, LineVisitor *visit, void *context,
                        Error *error)
{
    for (;;) {
        SCOPED_ARENA arena = {0};
        Span span = {chain};
        db_begin_writing(ledger);
        FOR_ROWS (row, ledger,
                  "SELECT min(seq), max(seq) FROM (SELECT seq FROM records WHERE chain = ? AND seq <= ? ORDER BY seq "
                  "LIMIT ?)",
                  VALUES(STRING(chain), NUMBER(last), NUMBER(RECORDS_AT_ONCE)))
            span = (Span){chain, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
        if (!span.last)
            return db_commit(ledger, error);
        span.hash = hash_at(ledger, &arena, chain, span.last);
        FOR_ROWS (row, ledger, "DELETE FROM records WHERE chain = ? AND seq <= ? RETURNING line",
                  VALUES(STRING(chain), NUMBER(span.last)))
            forget_terms(ledger, row_text(row, 0));
        Text line = chain_append(ledger, &arena, span_record(&arena, "prune", span), &(int64_t){0});
        if (!db_commit(ledger, error))
            return false;
        visit((Text){line.start, line.length - 1}, context);
        ledger_yield(ledger);
    }
}

bool ledger_prune(Ledger *ledger, double before, LineVisitor *visit, void *context, Error *error)
{
    SCOPED_ARENA arena = {0};
    Verification verification;
    if (!ledger_verify(ledger, &arena, NULL, &verification, error))
        return false;
    if (verification.problem)
        return fail(error, "%s; pruning would hide that, so move the ledger aside instead", verification.message);
    const char *time = format_time(&arena, before);
    const char *own = chain_head(ledger, &arena).chain;
    int64_t own_last = last_old(ledger, own, time, true);
    StringList others = {0};
    FOR_ROWS (row, ledger, "SELECT DISTINCT chain FROM records WHERE chain != ?", VALUES(STRING(own)))
        LIST_ADD(&arena, &others, row_string(&arena, row, 0));
    FOR_EACH (chain, others)
        if (!prune_chain(ledger, *chain,
                         MAX(last_old(ledger, *chain, time, false), last_imported(ledger, *chain, own_last)), visit,
                         context, error))
            return false;
    if (!prune_chain(ledger, own, own_last, visit, context, error))
        return false;
    const Value *expired = VALUES(NUMBER(calendar_now() - WINDOW_SECONDS_MAX));
    db_begin_writing(ledger);
    db_run(ledger, "DELETE FROM activity WHERE time < ?", expired);
    db_run(ledger, "DELETE FROM strikes WHERE time < ?", expired);
    db_run(ledger, "DELETE FROM causes WHERE time < ?", expired);
    return db_commit(ledger, error);
}
