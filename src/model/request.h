/* One thing to check or run. Plain data. */
#pragma once

#include "base/units.h"
#include "model/file_operation.h"
#include "policy/load.h"

#define CODE_BYTES_MAX (8 * MIB)

typedef struct {
    const char *id;
    bool id_is_number;
    const char *meta; /* as JSON, or NULL */

    bool is_program;
    StringList argv; /* the program and its arguments, or else the script's arguments */
    Text code;
    const char *file; /* that the code was read from, or NULL */
    Language language;

    int input; /* the payload's stdin; with -1, `input_text` is */
    Text input_text;
    bool keeps_input_open; /* after `input_text`, for what is steered in */
    bool has_terminal;     /* which is not the caller's, and so is not relayed */
    bool streams;

    const char *folder;      /* to start in, from the usual one; may be NULL */
    StringList variables;    /* NAME=VALUE, for this request alone */
    FileOperation operation; /* then `argv` is what the rules judge, and ends with the path */

    /* These two need a session. */
    bool is_background;
    double wait; /* 0, or the seconds after which it goes on as a job */

    double usual_timeout; /* 0, or the timeout unless the policy's is lower */
    StringList approved;  /* rules, by a person whom the caller has asked */
    const char *obstacle; /* why nobody approves any more; NULL asks on the terminal */

    /* These come from the untrusted side. Each may be absent. */
    const char *profile;
    SettingList settings;
    const char *agent;
    const char *justification;
} Request;

/* From this line of the code on, its lines are those of the input from `input_line` on. */
typedef struct {
    unsigned code_line;
    unsigned input_line;
    unsigned indent; /* the characters that were taken from the start of the first */
} Origin;

/* A request as it was admitted: who sent it, and the policy and the code that apply. */
typedef struct {
    const Request *request;
    const char *agent; /* may be NULL */
    bool agent_is_trusted;
    const char *justification; /* may be NULL */
    bool is_audit_only;
    bool is_check_only;

    const Policy *policy;      /* NULL if the request could not be admitted */
    const char *policy_sha256; /* NULL unless a check record is printed or stored */
    Language language;         /* LANGUAGE_UNKNOWN leaves it to the check */
    Text code;                 /* as it is checked and run */

    Text input;              /* what findings point into: the code, or the reply that it was taken from */
    LIST_OF(Origin) origins; /* empty unless it was a reply */
    const char *left_out;    /* a warning of the reply's other blocks, or NULL */
} Submission;
