/* Reading, proving, merging and trimming the stored records. */
#pragma once

#include "audit/ledger/ledger.h"

/* NULL takes all. The first five choose whole requests; the last three, single records. */
typedef struct {
    const char *agent;
    const char *status;
    const char *rule; /* or a family */
    const char *file; /* or a folder */
    const char *session;
    const char *since;
    const char *until;
    const char *type;
} Filter;

/* Returning false ends the listing. */
typedef bool LineVisitor(Text line, void *context);
typedef bool RunVisitor(Arena *arena, const Summary *run, void *context);

/* Gives every run whose front has died its result. */
bool ledger_sweep(Ledger *ledger, Error *error);

/* Lines go in the order of storing, and runs in that of their ends. A run is a result, with what its check says. */
bool ledger_lines(Ledger *ledger, const Filter *filter, LineVisitor *visit, void *context, Error *error);
bool ledger_runs(Ledger *ledger, const Filter *filter, RunVisitor *visit, void *context, Error *error);

bool ledger_head(Ledger *ledger, Arena *arena, Span *head, Error *error);
/* `checkpoint` may be NULL. A broken chain is no failure. */
bool ledger_verify(Ledger *ledger, Arena *arena, const Span *checkpoint, Verification *verification, Error *error);

/* These print, through `visit`, the records that they add. An import stages each file, and then merges them all. */
bool ledger_stage(Ledger *ledger, int fd, const char *name, Error *error);
bool ledger_merge(Ledger *ledger, LineVisitor *visit, void *context, Error *error);
bool ledger_prune(Ledger *ledger, double before, LineVisitor *visit, void *context, Error *error);

typedef struct {
    const char *name;
    const char *agent;
    const char *labels[2];
    double value;
} Measure;

typedef LIST_OF(Measure) MeasureList;

/* The upper bounds of the "duration" counters, which do not include one another. It ends with NULL. */
extern const char *const DURATION_BOUNDS[];

/* This machine's counters, which no prune resets, and its gauges. */
bool ledger_measures(Ledger *ledger, Arena *arena, MeasureList *measures, Error *error);
