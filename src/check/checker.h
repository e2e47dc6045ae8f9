/* The state of one check: its findings, and its budget of work. */
#pragma once

#include "base/map.h"
#include "check/check.h"
#include "check/value.h"

#include <setjmp.h>

enum { NESTED_CODE_MAX = 16 };
/* Work counts in bytes that are copied or looked at one by one. */
enum { WORK_PER_WORD = 16, WORK_PER_ACTION = 64, WORK_PER_PARSE = 256, WORK_PER_PARSED_BYTE = 32 };

typedef struct {
    Arena *arena;
    const CheckContext *context;
    const CheckInput *input;
    CheckReport *report;
    Text site; /* the part of the input's code that is being judged */
    const char *site_of[FINDINGS_MAX];
    unsigned nesting;  /* of code in code */
    unsigned wrapping; /* of commands in commands */
    bool is_real_name; /* a link's target is being judged, after the link's own name */
    bool is_guessing;  /* the action follows from an option that is only a guess */
    Map made;          /* the paths that the code has made so far */
    size_t fuel;       /* what checker_spend has left */
    size_t work;
    size_t work_max;
    jmp_buf on_overwork;
    Map harmless_names[LANGUAGE_UNKNOWN]; /* two caches */
    Map node_rules[LANGUAGE_UNKNOWN];
} Checker;

typedef enum { OUTPUT_INHERITED, OUTPUT_PIPE, OUTPUT_FILE, OUTPUT_DISCARDED } OutputKind;

typedef struct Exported Exported;
struct Exported {
    const char *name;
    const char *value;
    const Exported *older;
};

/* What a command or a piece of code starts with. */
typedef struct {
    const char *folder; /* absolute, or beginning with a mark */
    const char *input;  /* a value, or NULL if stdin is the payload's own */
    OutputKind output;
    const Exported *environment;
} Surroundings;

typedef struct {
    const char *name; /* "-f" or "--force" */
    const char *value;
    bool is_spelled_out; /* the program has an option of just this name, so it abbreviates no other */
    bool is_guess;       /* it may be part of another option's name or value */
} Option;

typedef struct {
    StringList argv;
    const char *name;
    LIST_OF(Option) options;
    StringList operands;
    StringList possible_values; /* the operands that follow a long option which the syntax does not list */
    bool is_builtin;
    bool only_loopback; /* every address that it names is a literal loopback one */
    bool is_for_git;    /* it is ssh, and carries git's protocol alone */
} Command;

/* Later findings point at `span`, if it is part of the input. Returns the site so far, to go back to. */
Text checker_point_at(Checker *checker, Text span);
/* Charges optional work, beyond one pass over the code. Once the budget is spent, values stay unknown. */
bool checker_spend(Checker *checker, size_t bytes);
/* Charges work that cannot be skipped, and that code can cause repeatedly. Past the limit, the check ends. */
void checker_work(Checker *checker, size_t amount);
/* The same, for a search of `value` for one byte, which costs far less. `value` may be NULL. */
void checker_search(Checker *checker, const char *value);
void checker_report(Checker *checker, const Rule *rule, const char *subject);
/* Puts the findings in the order of the code, and gives them their lines and columns. */
void checker_order_findings(Checker *checker);

typedef struct {
    const char *at;
    const char *message;
    bool past_limit;
} SyntaxError;
