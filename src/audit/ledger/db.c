#include "audit/ledger/db.h"

void db_fail(Ledger *ledger, const char *format, ...)
{
    SCOPED_ARENA arena = {0};
    va_list arguments;
    va_start(arguments, format);
    if (!ledger->has_failed)
        error_set(&ledger->error, "%s", arena_vformat(&arena, format, arguments));
    va_end(arguments);
    ledger->has_failed = true;
}

static bool succeeded(Ledger *ledger, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(ledger->db) : 0;
    db_fail(ledger, "the ledger %s: %s%s%s", ledger->path, sqlite3_errmsg(ledger->db), cause ? ": " : "",
            cause ? strerror(cause) : "");
    return false;
}

static int bind_value(Row *row, int place, const Value *value)
{
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text64(row, place, value->text.start, value->text.length, SQLITE_STATIC, SQLITE_UTF8);
    return sqlite3_bind_double(row, place, value->number);
}

Row *db_query(Ledger *ledger, const char *sql, const Value *values)
{
    Row *row = map_get(&ledger->statements, sql);
    if (ledger->has_failed || (!row && !succeeded(ledger, sqlite3_prepare_v2(ledger->db, sql, -1, &row, NULL))))
        return NULL;
    map_put(&ledger->arena, &ledger->statements, sql, row);
    for (int index = 0; values && values[index].type; index++)
        if (!succeeded(ledger, bind_value(row, index + 1, &values[index])))
            return NULL;
    return row;
}

bool db_next(Ledger *ledger, Row *row)
{
    int code = row && !ledger->has_failed ? sqlite3_step(row) : SQLITE_DONE;
    return succeeded(ledger, code) && code == SQLITE_ROW;
}

/* The result of the reset only repeats that of the last step. */
void db_finish(Row **row)
{
    (void)sqlite3_reset(*row);
}

Text row_text(Row *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? (Text){text, (size_t)sqlite3_column_bytes(row, column)} : text_of("");
}

const char *row_string(Arena *arena, Row *row, int column)
{
    return text_copy(arena, row_text(row, column));
}

int db_run(Ledger *ledger, const char *sql, const Value *values)
{
    FOR_ROWS (row, ledger, sql, values)
        continue;
    return ledger->has_failed ? 0 : sqlite3_changes(ledger->db);
}

double db_number(Ledger *ledger, const char *sql, const Value *values)
{
    FOR_ROWS (row, ledger, sql, values)
        return sqlite3_column_double(row, 0);
    return 0;
}

const char *db_string(Ledger *ledger, Arena *arena, const char *sql, const Value *values)
{
    FOR_ROWS (row, ledger, sql, values)
        return row_string(arena, row, 0);
    return NULL;
}

void db_script(Ledger *ledger, const char *sql)
{
    if (!ledger->has_failed)
        succeeded(ledger, sqlite3_exec(ledger->db, sql, NULL, NULL, NULL));
}

void db_begin_reading(Ledger *ledger)
{
    db_run(ledger, "BEGIN", NULL);
}

/* The checkpoint lock comes second, so that writers who only wait for their turn do not hold off checkpoints. */
void db_begin_writing(Ledger *ledger)
{
    db_run(ledger, "BEGIN IMMEDIATE", NULL);
    checkpoints_hold(ledger);
}

bool db_commit(Ledger *ledger, Error *error)
{
    if (!sqlite3_get_autocommit(ledger->db))
        db_run(ledger, "COMMIT", NULL);
    bool is_committed = !ledger->has_failed;
    if (!is_committed)
        *error = ledger->error;
    ledger->has_failed = false;
    /* If this fails too, the failure sticks for good. */
    if (!sqlite3_get_autocommit(ledger->db))
        db_run(ledger, "ROLLBACK", NULL);
    checkpoints_release(ledger);
    return is_committed;
}
