/* The supervisor's event loop: it feeds and drains the payload, answers the exec gate, and enforces the limits. */
#pragma once

#include "base/sink.h"
#include "jail/jail.h"
#include "model/outcome.h"
#include "session/checker.h"

typedef struct {
    bool refuses;
    bool is_fatal;
    Violation violation; /* its message is NULL if there is nothing to say */
} GateVerdict;

/* The last three may be NULL. */
typedef struct {
    void *context;
    GateVerdict (*judge)(void *context, Arena *arena, const CheckInput *start, const Patience *patience);
    void (*on_output)(void *context, int stream, Text bytes);
    void (*on_sample)(void *context, double seconds, const Usage *usage);
    /* Before the payload first changes a path of the workspace that exists. */
    void (*on_touch)(void *context, const char *path, bool keeps_content);
} WatchHooks;

typedef struct {
    uint64_t limit;
    uint64_t earlier_bytes; /* at most this lies in the changes of earlier runs */
    uint64_t start_bytes;   /* about what the scratch space holds at the start, with those; 0 if that is not known */
} DiskBudget;

typedef struct {
    Jail *jail;
    const JailPlan *plan;
    const Policy *policy;
    const Limits *limits;
    DiskBudget disk;
    StringList argv;
    bool is_interpreter; /* argv is ours, and runs code that was checked */
    bool is_audit_only;
    double began; /* before the launch, by the clock that stamps files */

    int input; /* copied to the payload's stdin; with -1, `input_text` is */
    Text input_text;
    Sink *raw[2]; /* NULL, or where stdout and stderr pass through to */
    bool disarms_output;
    Sink *records;
    int cancellation;
    WatchHooks hooks;
} Watch;

/* Call after jail_launch. Returns when the payload's processes are gone and all its output is read. */
void watch_run(const Watch *watch, Outcome *outcome);
