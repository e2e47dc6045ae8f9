/* The audit records; jailexec-records(5) is their reference. Each function adds one whole line to the sink. */
#pragma once

#include "base/sink.h"
#include "jail/plan.h"
#include "record/request.h"
#include "watch/outcome.h"
#include "workspace/changes.h"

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
    int landlock_version; /* 0 until the jail stands */
    StringList warnings;
    size_t warnings_shown;

    Outcome outcome;
    FileChanges changes;
    const char *sandbox; /* that keeps the changes */
    bool is_applied;
    bool has_dropped;
} Dossier;

void record_check(Sink *sink, const Dossier *dossier);
void record_plan(Sink *sink, const Dossier *dossier);
void record_output(Sink *sink, const Dossier *dossier, int stream, Text bytes);
void record_sample(Sink *sink, const Dossier *dossier, double seconds, const Usage *usage);
void record_result(Sink *sink, const Dossier *dossier);

/* What a sandbox command found or did. `workspace` and `changes` may be NULL. */
void record_sandbox(Sink *sink, const char *name, const char *action, const char *workspace, const FileChanges *changes,
                    StringList warnings);

/* The result of input that never became a request. */
void record_error(Sink *sink, const Request *request, Reason reason, const char *message);

/* Whether a line that one of the functions above wrote is a result. */
bool is_result_record(Text line);
