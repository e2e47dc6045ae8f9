/*
 * The check: code or an argv goes in, findings come out. It does no I/O. It reads hostile input, so the product
 * calls it only inside the confined child.
 */
#pragma once

#include "policy/policy.h"

typedef struct {
    const char *name;
    const char *target;
} PathAlias;

/* The paths and the policy that the code would run with. */
typedef struct {
    const Policy *policy;
    const char *workspace;
    const char *home;
    StringList writable;        /* outside the workspace, yet given to the payload */
    StringList readable;        /* the same, read-only */
    StringList program_folders; /* where installed programs lie, as opposed to the payload's own */
    LIST_OF(PathAlias) aliases; /* other names for the workspace and the home */
    bool knows_secrets;         /* the run has begun, and the search before it saw everything */
    StringList secrets;         /* what that search found */
} CheckContext;

enum { CELL_MEMORY_MAX = 64 * 1024 };

/* What the earlier cells of a session's interpreter have bound. */
typedef struct {
    const char *text; /* from the last cell's report, or NULL. Only the check reads it */
    bool has_failed;  /* that cell may not have run to its end */
} CellMemory;

typedef struct {
    Language language; /* of the code; LANGUAGE_UNKNOWN has it detected */
    Text code;         /* with an argv, the text that findings point at */
    StringList argv;   /* the program and its arguments; with code, the script's arguments */
    bool is_program;
    const char *folder;   /* where it starts */
    StringList variables; /* NAME=VALUE, judged as if the code had exported them */

    /* For code that an interpreter of a session may run: */
    bool is_cell;
    CellMemory memories[LANGUAGE_UNKNOWN];

    /* For a program that is really starting: */
    bool is_starting;
    const char *real_path; /* its file, with links followed */
    const char *starter;   /* the program that starts it */

    bool seeks_reply; /* the checker's process answers with read_reply, instead of a check */
} CheckInput;

enum { FINDINGS_MAX = 100, FINDING_TEXT_MAX = 200, FINDING_SUBJECT_MAX = 120 };

typedef struct {
    unsigned rule; /* its index in the policy */
    unsigned line;
    unsigned column; /* both count from 1, the column in characters */
    char text[FINDING_TEXT_MAX + 1];
    char subject[FINDING_SUBJECT_MAX + 1]; /* the program, path or name that matched */
} RuleMatch;

/* No pointers: it crosses a socket as it is, less the unused findings. */
typedef struct {
    Language language;
    bool is_module;  /* Node code that needs to run as an ES module */
    bool has_memory; /* a cell of Python or Node was read to its end */
    unsigned omitted;
    unsigned count;
    RuleMatch findings[FINDINGS_MAX];
    char memory[CELL_MEMORY_MAX + 1]; /* with `has_memory` */
} CheckReport;

/* When findings are omitted, every rule that refuses is still among those kept. */
void check(const CheckContext *context, const CheckInput *input, CheckReport *report);
