/* The audit records; jailexec-records(5) is their reference. Each function returns one whole line. */
#pragma once

#include "audit/record/request.h"
#include "model/event.h"

#define HOW_TO_KEEP \
    "the changes to the workspace were dropped; --apply keeps them, and --sandbox NAME holds them for review"

/* How much of its code a job's record shows. */
enum { COMMAND_BYTES_MAX = 200 };

/* Indexed by Status. Then come "interrupted", which only the ledger gives, and NULL. */
extern const char *const STATUS_NAMES[STATUS_ERROR + 3];

Text check_record(Arena *arena, const Event *event);
Text plan_record(Arena *arena, const Event *event);
Text output_record(Arena *arena, const Submission *submission, int stream, Text bytes);
Text sample_record(Arena *arena, const Submission *submission, double seconds, const Usage *usage);
/* `trust` is the agent's after this run, or NULL. The end of a job has the same record, with the type "job". */
Text result_record(Arena *arena, const Event *event, const double *trust);

/* What a sandbox command found or did. Parts that do not apply are zero. */
typedef struct {
    const char *name;
    const char *action;
    const char *workspace;
    const FileChanges *files;
    StringList conflicts;
    StringList warnings;
    const char *fork;
    size_t applies;
    bool is_busy;
    const char *session; /* that has it open, or NULL */
    bool has_summary;    /* the next three */
    size_t pending;
    uint64_t bytes;
    double used;
} SandboxReport;

Text sandbox_record(Arena *arena, const SandboxReport *report);

/* The result of input that never became a request. */
Text error_record(Arena *arena, const Request *request, Reason reason, const char *message);
/* The result of an operation for which nothing has run. `cause` is 0, or an errno that `message` explains. */
Text op_record(Arena *arena, const Request *request, const Op *op, int cause, const char *message);

/* How the line of every record of that type starts. */
const char *record_opening(Arena *arena, const char *type);
/* Whether a line that one of the functions above wrote is a result. */
bool is_result_record(Text line);
