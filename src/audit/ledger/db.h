/*
 * The ledger's database. The first failure sticks: from then on no statement runs, queries have no rows, and the
 * commit fails with that cause. So a transaction is checked once, at its end.
 */
#pragma once

#include "audit/ledger/ledger.h"
#include "base/map.h"

#include <sqlite3.h>

struct Ledger {
    Arena arena;
    const char *folder;
    const char *path;
    sqlite3 *db;
    int locks; /* a running request holds the byte at its run's number */
    Map statements;
    double waiting_since; /* for another process's transaction */
    bool is_impatient;
    bool wants_checkpoint;
    bool holds_checkpoints;
    bool has_failed;
    Error error;
};

typedef struct {
    int type; /* SQLite's */
    double number;
    Text text;
} Value;

#define NUMBER(value)                 \
    {                                 \
        SQLITE_FLOAT, (double)(value) \
    }
#define BYTES(value)          \
    {                         \
        SQLITE_TEXT, 0, value \
    }
#define STRING(value) BYTES(text_of(value))
#define VALUES(...) ((const Value[]){__VA_ARGS__, {0}})

typedef sqlite3_stmt Row;

/* `sql` must outlast the ledger; `values`, which may be NULL, the rows. One statement cannot be open twice. */
Row *db_query(Ledger *ledger, const char *sql, const Value *values);
bool db_next(Ledger *ledger, Row *row);
void db_finish(Row **row);

#define FOR_ROWS(row, ledger, sql, values) \
    for (Row * row __attribute__((cleanup(db_finish))) = db_query(ledger, sql, values); db_next(ledger, row);)

/* Valid until the next row. A NUL follows it. */
Text row_text(Row *row, int column);
const char *row_string(Arena *arena, Row *row, int column);

/* Returns how many rows it changed. */
int db_run(Ledger *ledger, const char *sql, const Value *values);
/* The first column of the first row; without one, 0 or NULL. */
double db_number(Ledger *ledger, const char *sql, const Value *values);
const char *db_string(Ledger *ledger, Arena *arena, const char *sql, const Value *values);
void db_script(Ledger *ledger, const char *sql);
void db_fail(Ledger *ledger, const char *format, ...) __attribute__((format(printf, 2, 3)));

void db_begin_reading(Ledger *ledger);
void db_begin_writing(Ledger *ledger);
/* Or rolls back, after a failure, which it then forgets. */
bool db_commit(Ledger *ledger, Error *error);

/* Between two parts of a long job, lets the writers that wait have their turn. */
void ledger_yield(Ledger *ledger);
/* SQLite's busy handler, whose context is the Ledger. It pauses, or returns false after too long. */
int db_wait_for_turn(void *context, int attempts);

/* From now on SQLite makes no checkpoint by itself. */
bool checkpoints_take_over(Ledger *ledger);
/* Between these two, no process makes a checkpoint. */
void checkpoints_hold(Ledger *ledger);
void checkpoints_release(Ledger *ledger);

/* Creates the schema, or brings it up to date. */
bool db_migrate(Ledger *ledger, Error *error);
