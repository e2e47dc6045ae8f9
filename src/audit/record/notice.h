/* The records of the ledger and of doctor. Each function returns one whole line. */
#pragma once

#include "audit/record/record.h"
#include "audit/record/summary.h"

typedef struct {
    const char *rule;
    const char *severity;
    const char *message;
} Alert;

typedef struct {
    const char *id;
    double trust;
    const char *profile;   /* that "auto" would pick */
    double quarantined_at; /* or 0 */
    int64_t runs;
    int64_t strikes;
    int64_t window_runs; /* both against its quota */
    double window_cpu_seconds;
} Standing;

typedef struct {
    int64_t records;
    int64_t chains;
    const char *problem; /* NULL if the chains hold */
    const char *chain;
    int64_t seq;
    const char *message; /* also without a problem, as a warning */
} Verification;

typedef struct {
    const char *layer;
    bool works;
    const char *detail;
    const char *cure; /* may be NULL */
} Diagnosis;

Text doctor_record(Arena *arena, const Diagnosis *diagnosis);
Text alert_record(Arena *arena, const Submission *submission, const Alert *alert);
/* The result of a run whose front died, from its check. */
Text interrupted_record(Arena *arena, Text check);
Text agent_record(Arena *arena, const char *action, const Standing *standing);
/* Of the type "head", "import" or "prune". */
Text span_record(Arena *arena, const char *type, Span span);
Text verify_record(Arena *arena, const Verification *verification);
