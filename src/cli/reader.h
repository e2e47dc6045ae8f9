/* What the commands that read the ledger share. */
#pragma once

#include "cli/commands.h"

#define FILTER_OPTIONS "--since --until --session --status --rule --file"

typedef struct {
    Arena *arena;
    Options *options;
    const char *state;
    Policy policy;
    Filter filter;
    Ledger *ledger;
    Sink out;
    Error error;
} Reader;

/* `own_options` is as for has_no_foreign_option. Whether or not it succeeds, end with reader_finish. */
bool reader_open(Reader *reader, Arena *arena, Options *options, const char *own_options, bool may_create);
/* Flushes, closes, says what failed, and returns the exit status. */
int reader_finish(Reader *reader, bool succeeded);

/* Returns false once stdout takes no more. */
bool reader_print(Reader *reader, Text text);
/* A LineVisitor for a Reader. */
bool reader_print_line(Text line, void *context);
/* A date, or a time ago. */
bool parse_moment(const char *option, const char *text, double *time, Error *error);
