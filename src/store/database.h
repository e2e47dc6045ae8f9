/*
 * A sandbox's SQLite database. It is made by the first write, and until then has no rows. The first failure sticks:
 * from then on no statement runs, so a series of calls is checked once, at its end.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <sqlite3.h>
#include <stdint.h>

#define DATABASE_FILE "changes.db"

typedef struct {
    Arena *arena;
    const char *path;
    sqlite3 *connection;
    Map statements;
    bool is_absent;
    bool has_failed;
    Error error;
} Database;

/*
 * Binds a value for each letter of `types`: "s" a string, which may be NULL or hold any bytes, and "i" an int64_t.
 * `sql` must be a literal, and the strings must outlast the rows. May return NULL, which has no rows.
 */
sqlite3_stmt *database_query(Database *database, const char *sql, const char *types, ...);
bool database_next(Database *database, sqlite3_stmt *statement);
/* For a statement without rows. */
#define database_run(database, ...) ((void)database_next((database), database_query((database), __VA_ARGS__)))
const char *column_string(const Database *database, sqlite3_stmt *statement, int column);

void database_begin(Database *database);
/* Returns once the transaction is on disk. After a failure, none of it is. */
bool database_commit(Database *database, Error *error);
/* Reports the failure so far, and forgets it. */
bool database_check(Database *database, Error *error);
void database_close(Database *database);
