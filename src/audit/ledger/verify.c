/*
 * Our own chain must run unbroken from its last prune to its head. It in turn says which stretches of other chains
 * were imported, and how each ends, so a checkpoint of it covers those too.
 */
#include "audit/ledger/chain.h"

#include <inttypes.h>
#include <sys/param.h>

typedef struct {
    Ledger *ledger;
    Arena *arena;
    Verification *result;
} Verifier;

static bool broken(const Verifier *verifier, const char *problem, const char *chain, int64_t seq, const char *detail)
{
    Verification *result = verifier->result;
    *result = (Verification){result->records, result->chains, problem, arena_string(verifier->arena, chain), seq};
    result->message =
        arena_format(verifier->arena, "record %" PRId64 " of the chain %s was %s: %s", seq, chain, problem, detail);
    return false;
}

static bool is_misplaced(const Verifier *verifier, const char *chain, int64_t seq)
{
    const char *mark = arena_format(verifier->arena, "\"ledger\":{\"chain\":\"%s\",\"seq\":%" PRId64 ",", chain, seq);
    if (db_number(verifier->ledger, "SELECT 1 FROM records WHERE instr(substr(line, -400), ?)", VALUES(STRING(mark))))
        return broken(verifier, "reordered", chain, seq, "it stands in another place");
    return broken(verifier, "removed", chain, seq, "it is missing");
}

/* A record whose index entries were changed would be hidden from "log". */
static bool is_indexed(Ledger *ledger, Arena *arena, Row *row, const Summary *record)
{
    StringList terms = terms_of(arena, record);
    FOR_EACH (term, terms) {
        const Value *values = VALUES(STRING(*term), STRING(record->seal.chain), NUMBER(record->seal.run));
        db_run(ledger, "INSERT INTO expected VALUES(?, ?, ?)", values);
        if (!db_number(ledger, "SELECT 1 FROM terms WHERE term = ? AND chain = ? AND run = ?", values))
            return false;
    }
    return sqlite3_column_int(row, 5) && sqlite3_column_int64(row, 2) == record->seal.run &&
           text_is(row_text(row, 3), record->time);
}

/* `previous` is the hash before the span, or NULL if that is not known. */
static bool verify_span(const Verifier *verifier, Span span, const char *previous)
{
    char last_hash[sizeof NO_HASH] = "";
    int64_t seq = span.first;
    int64_t place = 0;
    FOR_ROWS (row, verifier->ledger,
              "SELECT line, seq, run, time, place, typeof(line) || typeof(run) || typeof(time) = 'textintegertext' "
              "FROM records WHERE chain = ? AND seq BETWEEN ? AND ? ORDER BY seq",
              VALUES(STRING(span.chain), NUMBER(span.first), NUMBER(span.last))) {
        SCOPED_ARENA arena = {0};
        Summary record;
        Error ignored;
        if (sqlite3_column_int64(row, 1) != seq)
            break;
        if (!summary_read(&arena, row_text(row, 0), &record, &ignored) ||
            !seal_holds(&arena, row_text(row, 0), &record.seal))
            return broken(verifier, "changed", span.chain, seq, "it does not match its hash");
        if (record.seal.seq != seq || !equal(record.seal.chain, span.chain))
            break;
        if (previous && !equal(record.seal.previous, previous))
            return broken(verifier, "changed", span.chain, MAX(seq - 1, span.first),
                          "it is not what the chain holds there");
        if (sqlite3_column_int64(row, 4) < place)
            return broken(verifier, "reordered", span.chain, seq - 1, "it is stored after its successor");
        if (!is_indexed(verifier->ledger, &arena, row, &record))
            return broken(verifier, "changed", span.chain, seq, "it does not match its index");
        previous = memcpy(last_hash, record.seal.hash, sizeof last_hash);
        place = sqlite3_column_int64(row, 4);
        verifier->result->records++;
        seq++;
    }
    if (seq <= span.last)
        return is_misplaced(verifier, span.chain, seq);
    return !previous || equal(previous, span.hash) ||
           broken(verifier, "changed", span.chain, span.last, "it is not what the chain ends with");
}

static bool is_in_any(SpanList spans, Text chain, int64_t seq)
{
    FOR_EACH (span, spans)
        if (seq >= span->first && seq <= span->last && text_is(chain, span->chain))
            return true;
    return false;
}

static bool has_nothing_else(const Verifier *verifier, SpanList spans)
{
    if (db_number(verifier->ledger, "SELECT count(*) FROM records", NULL) == (double)verifier->result->records)
        return true;
    FOR_ROWS (row, verifier->ledger, "SELECT chain, seq FROM records ORDER BY chain, seq", NULL)
        if (!is_in_any(spans, row_text(row, 0), sqlite3_column_int64(row, 1)))
            return broken(verifier, "added", row_text(row, 0).start, sqlite3_column_int64(row, 1),
                          "the chain does not account for it");
    return broken(verifier, "added", spans.items[0].chain, 0, "the number of records does not add up");
}

/* A term that no record has would put a request among another agent's. */
static bool has_no_other_terms(const Verifier *verifier)
{
    FOR_ROWS (row, verifier->ledger,
              "SELECT chain, run FROM (SELECT * FROM terms EXCEPT SELECT * FROM expected) ORDER BY chain, run", NULL)
        return broken(verifier, "changed", row_text(row, 0).start, sqlite3_column_int64(row, 1),
                      "it does not match its index");
    return true;
}

static bool verify_checkpoint(const Verifier *verifier, const Span *checkpoint, SpanList prunes)
{
    const char *chain = checkpoint->chain;
    Span pruned = pruned_part(prunes, chain);
    if (checkpoint->last < pruned.last)
        return broken(verifier, "pruned", chain, checkpoint->last,
                      "so the checkpoint proves nothing; take one more often than you prune");
    const char *hash = checkpoint->last == pruned.last
                           ? pruned.hash
                           : hash_at(verifier->ledger, verifier->arena, chain, checkpoint->last);
    int64_t gap = (int64_t)db_number(verifier->ledger,
                                     "SELECT min(seq) + 1 FROM records one WHERE chain = ?1 AND seq < ?2 AND "
                                     "NOT EXISTS (SELECT 1 FROM records WHERE chain = ?1 AND seq = one.seq + 1)",
                                     VALUES(STRING(chain), NUMBER(checkpoint->last)));
    if (gap || !hash)
        return broken(verifier, "removed", chain, gap ? gap : pruned.last + 1,
                      "the checkpoint covers it, and this ledger does not have it");
    return equal(hash, checkpoint->hash) || broken(verifier, "rewritten", chain, checkpoint->last,
                                                   "it, or one before it, is not what the checkpoint saw");
}

static bool verify_all(const Verifier *verifier, const Span *checkpoint)
{
    Arena *arena = verifier->arena;
    SpanList prunes = noted_spans(verifier->ledger, arena, "prune", INT64_MAX);
    SpanList imports = noted_spans(verifier->ledger, arena, "import", INT64_MAX);
    SpanList spans = {0};
    StringList chains = {0};
    LIST_ADD(arena, &spans, chain_head(verifier->ledger, arena));
    FOR_EACH (span, imports)
        LIST_ADD(arena, &spans, *span);
    FOR_EACH (span, spans) {
        Span pruned = pruned_part(prunes, span->chain);
        span->first = MAX(span->first, pruned.last + 1);
        if (!list_contains(chains, span->chain))
            verifier->result->chains = (int64_t)LIST_ADD(arena, &chains, span->chain) + 1;
        const char *previous = span->first == pruned.last + 1 ? pruned.hash : NULL;
        if ((span->first <= span->last || span == spans.items) && !verify_span(verifier, *span, previous))
            return false;
    }
    return has_nothing_else(verifier, spans) && has_no_other_terms(verifier) &&
           (!checkpoint || verify_checkpoint(verifier, checkpoint, prunes));
}

bool ledger_verify(Ledger *ledger, Arena *arena, const Span *checkpoint, Verification *verification, Error *error)
{
    *verification = (Verification){0};
    db_begin_reading(ledger);
    db_script(ledger, "CREATE TEMP TABLE expected(term TEXT, chain TEXT, run INT)");
    verify_all(&(Verifier){ledger, arena, verification}, checkpoint);
    db_script(ledger, "DROP TABLE expected");
    return db_commit(ledger, error);
}
