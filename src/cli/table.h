/* --format table: records as aligned columns, for people. Whatever a cell holds, it is safe to print on a terminal. */
#pragma once

#include "cli/options.h"

typedef enum { CELL_PLAIN, CELL_TIME, CELL_BYTES, CELL_SECONDS, CELL_DIGEST, CELL_CODE, CELL_PORTS } CellKind;

typedef struct {
    const char *title;
    const char *key; /* of the record; "a.b" is b within a */
    CellKind kind;
} Column;

/* Fails on a format other than jsonl and table. */
bool choose_format(const Options *options, bool *wants_table, Error *error);

/* Set the first two fields. */
typedef struct {
    Arena *arena;
    const Column *columns; /* the last has no title */
    StringList cells;
} Table;

/* Adds a row for each line of JSON. The warnings of a record go to stderr. */
void table_add(Table *table, Text records);
Text table_text(const Table *table);
/* The records as they are, or as a table if `columns` is not NULL. */
Text format_records(Arena *arena, Text records, const Column *columns);
