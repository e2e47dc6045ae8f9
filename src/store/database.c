#include "store/database.h"

#include "base/embed.h"

#include <errno.h>
#include <unistd.h>

EMBED_FILE(sandbox_schema, "src/store/schema.sql")

/* Only "sandbox list" reads without the sandbox's lock. */
enum { PATIENCE_MILLISECONDS = 10000 };

static bool succeeded(Database *database, int result)
{
    if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE && !database->has_failed) {
        database->has_failed = true;
        error_set(&database->error, "cannot use %s: %s", database->path, sqlite3_errstr(result));
    }
    return !database->has_failed;
}

static void run_script(Database *database, const char *sql)
{
    if (!database->has_failed)
        succeeded(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

static void connect_to_file(Database *database, int flags)
{
    if (succeeded(database,
                  sqlite3_open_v2(database->path, &database->connection,
                                  flags | SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW | SQLITE_OPEN_NOMUTEX, NULL)))
        succeeded(database, sqlite3_busy_timeout(database->connection, PATIENCE_MILLISECONDS));
}

/* A first transaction that was cut short leaves a file without tables. */
static bool has_tables(Database *database)
{
    if (database->connection || database->is_absent)
        return !database->is_absent;
    database->is_absent = access(database->path, F_OK) != 0 && errno == ENOENT;
    if (database->is_absent)
        return false;
    connect_to_file(database, 0);
    sqlite3_stmt *any = database_query(database, "SELECT 1 FROM sqlite_schema", "");
    database->is_absent = !database_next(database, any) && !database->has_failed;
    (void)sqlite3_reset(any);
    return !database->is_absent;
}

sqlite3_stmt *database_query(Database *database, const char *sql, const char *types, ...)
{
    if (!has_tables(database) || database->has_failed)
        return NULL;
    sqlite3_stmt *statement = map_get(&database->statements, sql);
    if (!statement && succeeded(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL)))
        map_put(database->arena, &database->statements, sql, statement);
    /* What this returns is the last step's result, which has been seen. */
    (void)sqlite3_reset(statement);
    va_list values;
    va_start(values, types);
    for (int index = 0; types[index] && !database->has_failed; index++) {
        const char *string = types[index] == 's' ? va_arg(values, const char *) : NULL;
        succeeded(database, types[index] == 's' ? sqlite3_bind_blob(statement, index + 1, string,
                                                                    string ? (int)strlen(string) : 0, SQLITE_STATIC)
                                                : sqlite3_bind_int64(statement, index + 1, va_arg(values, int64_t)));
    }
    va_end(values);
    return database->has_failed ? NULL : statement;
}

bool database_next(Database *database, sqlite3_stmt *statement)
{
    int result = statement && !database->has_failed ? sqlite3_step(statement) : SQLITE_DONE;
    return succeeded(database, result) && result == SQLITE_ROW;
}

const char *column_string(const Database *database, sqlite3_stmt *statement, int column)
{
    const char *string = (const char *)sqlite3_column_text(statement, column);
    return string ? arena_string(database->arena, string) : NULL;
}

void database_begin(Database *database)
{
    bool is_new = !has_tables(database);
    if (!database->connection)
        connect_to_file(database, SQLITE_OPEN_CREATE);
    /* A rollback journal works on every file system, and leaves nothing behind for a reader to write. */
    run_script(database, "PRAGMA page_size = 1024; PRAGMA temp_store = MEMORY; BEGIN IMMEDIATE");
    if (is_new)
        run_script(database, embedded_sandbox_schema);
    database->is_absent = false;
}

bool database_check(Database *database, Error *error)
{
    if (!database->has_failed)
        return true;
    *error = database->error;
    database_close(database);
    return false;
}

bool database_commit(Database *database, Error *error)
{
    run_script(database, "COMMIT");
    return database_check(database, error);
}

/* Closing rolls back whatever is not committed. */
void database_close(Database *database)
{
    for (sqlite3_stmt *statement; database->connection && (statement = sqlite3_next_stmt(database->connection, NULL));)
        (void)sqlite3_finalize(statement);
    (void)sqlite3_close(database->connection);
    *database = (Database){database->arena, database->path};
}
