/* The audit records; jailexec-records(5) is their reference. Each function returns one whole line. */
#pragma once

#include "audit/record/request.h"
#include "model/outcome.h"
#include "model/plan.h"
#include "store/changes.h"

#define HOW_TO_KEEP \
    "the changes to the workspace were dropped; --apply keeps them, and --sandbox NAME holds them for review"

typedef enum { VERDICT_ALLOW, VERDICT_ASK, VERDICT_DENY } Verdict;

typedef struct {
    const Rule *rule;
    unsigned line;
    unsigned column;
    const char *text;
    const char *message;
    const char *hint; /* may be NULL */
    bool is_approved;
} Remark;

typedef LIST_OF(Remark) RemarkList;

/* All that is known of a request. Parts that it has not reached are zero. */
typedef struct {
    const Request *request;
    const char *agent;
    bool agent_is_trusted;
    const char *justification;
    bool is_audit_only;
    bool is_check_only;

    const Policy *policy;
    Language language;
    Text code; /* as it is checked and run */
    Verdict verdict;
    double risk;
    RemarkList remarks;
    unsigned remarks_omitted;

    const JailPlan *plan;
    const char *workspace;
    StringList argv;
    StringList environment;
    bool has_jail;
    bool has_cgroup;
    int landlock_version;
    StringList warnings;
    size_t warnings_shown;

    Outcome outcome;
    FileChanges changes;
    const char *sandbox; /* that keeps the changes */
    bool is_applied;
    bool has_dropped;
    bool has_trust;
    double trust; /* the agent's, after this run */
} Dossier;

/* Indexed by Status. Then come "interrupted", which only the ledger gives, and NULL. */
extern const char *const STATUS_NAMES[STATUS_ERROR + 3];

Text check_record(Arena *arena, const Dossier *dossier);
Text plan_record(Arena *arena, const Dossier *dossier);
Text output_record(Arena *arena, const Dossier *dossier, int stream, Text bytes);
Text sample_record(Arena *arena, const Dossier *dossier, double seconds, const Usage *usage);
Text result_record(Arena *arena, const Dossier *dossier);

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
    bool has_summary; /* the next three */
    size_t pending;
    uint64_t bytes;
    double used;
} SandboxReport;

Text sandbox_record(Arena *arena, const SandboxReport *report);

/* The result of input that never became a request. */
Text error_record(Arena *arena, const Request *request, Reason reason, const char *message);

/* How the line of every record of that type starts. */
const char *record_opening(Arena *arena, const char *type);
/* Whether a line that one of the functions above wrote is a result. */
bool is_result_record(Text line);
