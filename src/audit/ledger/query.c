#include "audit/ledger/archive.h"
#include "audit/ledger/db.h"

/* One for each part of a filter, and the end. */
enum { VALUES_MAX = 9 };

typedef struct {
    Builder sql;
    Value values[VALUES_MAX];
    int count;
    bool has_source; /* an index gives the candidates, and other conditions only test them */
} Query;

/* With a separator, the term also matches longer ones: "file:src" matches "file:src/main.c". */
static void add_term(Query *query, const char *kind, const char *value, char separator)
{
    if (!value)
        return;
    int place = ++query->count;
    query->values[place - 1] = (Value)STRING(arena_format(query->sql.arena, "%s:%s", kind, value));
    builder_add_string(
        &query->sql, query->has_source ? " AND (+chain, +run) IN (SELECT chain, run FROM terms"
                                       : " AND place IN (SELECT place FROM terms CROSS JOIN records USING(chain, run)");
    builder_format(&query->sql, " WHERE term = ?%d", place);
    if (separator)
        builder_format(&query->sql, " OR (term > ?%d || '%c' AND term < ?%d || '%c')", place, separator, place,
                       separator + 1);
    builder_add_char(&query->sql, ')');
    query->has_source = true;
}

/* No term names a session, as ledgers that are already stored would lack it. So this reads each request's records. */
static void add_session(Query *query, const char *name)
{
    if (!name)
        return;
    query->values[query->count++] = (Value)STRING(name);
    builder_format(
        &query->sql,
        " AND EXISTS (SELECT 1 FROM records AS other INDEXED BY records_by_run"
        " WHERE other.chain = records.chain AND other.run = records.run AND instr(other.line, '\"session\":{')"
        " AND iif(json_valid(other.line), json_extract(other.line, '$.session.name'), NULL) = ?%d)",
        query->count);
}

/* Every line starts with its version and its type. */
static Query query_of(Ledger *ledger, const Filter *filter, const char *order)
{
    Query query = {{.arena = &ledger->arena}};
    builder_add_string(&query.sql, "SELECT line FROM records WHERE 1");
    add_term(&query, "file", filter->file, '/');
    add_term(&query, "rule", filter->rule, '.');
    add_term(&query, "agent", filter->agent, 0);
    add_term(&query, "status", filter->status, 0);
    if (filter->since) {
        query.values[query.count++] = (Value)STRING(filter->since);
        builder_format(&query.sql,
                       query.has_source ? " AND +time >= ?%d"
                                        : " AND place IN (SELECT place FROM records WHERE time >= ?%d)",
                       query.count);
    }
    if (filter->until) {
        query.values[query.count++] = (Value)STRING(filter->until);
        builder_format(&query.sql, " AND +time < ?%d", query.count);
    }
    add_session(&query, filter->session);
    if (filter->type) {
        query.values[query.count++] = (Value)STRING(record_opening(&ledger->arena, filter->type));
        builder_format(&query.sql, " AND substr(line, 1, length(?%d)) = ?%d", query.count, query.count);
    }
    builder_format(&query.sql, " ORDER BY %s", order);
    return query;
}

static bool list_lines(Ledger *ledger, Query query, LineVisitor *visit, void *context, Error *error)
{
    db_begin_reading(ledger);
    FOR_ROWS (row, ledger, builder_string(&query.sql), query.values)
        if (!visit(row_text(row, 0), context))
            break;
    return db_commit(ledger, error);
}

bool ledger_lines(Ledger *ledger, const Filter *filter, LineVisitor *visit, void *context, Error *error)
{
    return list_lines(ledger, query_of(ledger, filter, "place"), visit, context, error);
}

typedef struct {
    Ledger *ledger;
    RunVisitor *visit;
    void *context;
} RunListing;

static bool visit_result(Text line, void *context)
{
    const RunListing *listing = context;
    SCOPED_ARENA arena = {0};
    Summary run;
    Summary check;
    Error error;
    if (!summary_read(&arena, line, &run, &error)) {
        db_fail(listing->ledger, "a stored record cannot be read, as %s; run 'jailexec log verify'", error.message);
        return false;
    }
    const char *first = db_string(listing->ledger, &arena, "SELECT line FROM records WHERE chain = ? AND seq = ?",
                                  VALUES(STRING(run.seal.chain), NUMBER(run.seal.run)));
    if (first && summary_read(&arena, text_of(first), &check, &error) && equal(check.type, "check"))
        summary_add_check(&run, &check);
    return listing->visit(&arena, &run, listing->context);
}

bool ledger_runs(Ledger *ledger, const Filter *filter, RunVisitor *visit, void *context, Error *error)
{
    Filter results = *filter;
    results.type = "result";
    return list_lines(ledger, query_of(ledger, &results, "time, place"), visit_result,
                      &(RunListing){ledger, visit, context}, error);
}
