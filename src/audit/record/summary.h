/* Records read back. A string that they lack is "", and a number 0. */
#pragma once

#include "audit/record/seal.h"
#include "base/error.h"

typedef struct {
    const char *rule;
    const char *kind; /* a finding's action, or a violation's kind */
    const char *message;
    bool was_allowed;
} StoredFinding;

typedef struct {
    const char *path;
    const char *change;
} FileEntry;

typedef struct {
    const char *host;
    unsigned port;
    double sent;
    double received;
} HostEntry;

/* A stretch of a chain, with the hash of its last record. */
typedef struct {
    const char *chain;
    int64_t first;
    int64_t last;
    const char *hash;
} Span;

typedef struct {
    /* Of the record that was read last */
    const char *type;
    const char *time;
    Seal seal; /* its chain is "" if it has none */
    Span span;

    const char *id;
    const char *agent;
    bool agent_is_trusted;
    bool is_audit_only;
    const char *justification;
    const char *profile;
    double risk;

    const char *start_time;
    const char *language;
    const char *code;
    const char *sha256;
    const char *verdict;
    LIST_OF(StoredFinding) findings;

    const char *status;
    const char *reason;
    const char *rule; /* of the refusal or the alert */
    const char *message;
    const char *severity;
    const char *workspace;
    const char *session;
    int exit_code;
    double seconds;
    double cpu_seconds;
    double memory;
    double disk;
    double processes;
    bool is_bare_operation; /* nothing was checked or run for it, so no ledger has it */
    bool met_quota;
    bool has_programs;
    bool has_cgroup;
    int landlock_version;
    double trust; /* negative if there is none */
    LIST_OF(StoredFinding) violations;
    LIST_OF(FileEntry) files;
    LIST_OF(HostEntry) hosts;
} Summary;

/* Fails unless the line is one record that is safe to print. */
bool summary_read(Arena *arena, Text line, Summary *summary, Error *error);
/* Adds what only the check says to the summary of a later record. */
void summary_add_check(Summary *summary, const Summary *check);
