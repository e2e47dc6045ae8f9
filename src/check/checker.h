/* The state of one check, and the actions that each language reports to the rule engine. */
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
    bool is_second_name;
    size_t fuel;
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
} Option;

typedef struct {
    StringList argv;
    const char *name;
    LIST_OF(Option) options;
    StringList operands;
    bool is_builtin;
    bool only_loopback; /* every address that it names is a literal loopback one */
} Command;

/* Later findings point at `span`, if it is part of the input. Returns the site so far, to go back to. */
Text checker_point_at(Checker *checker, Text span);
/* Pays for work that goes beyond one pass over the code. Once this fails, values stay unknown. */
bool checker_spend(Checker *checker, size_t bytes);
/* Counts work that cannot be left out, and that code can ask for again and again. Too much of it ends the check. */
void checker_work(Checker *checker, size_t amount);
/* The same, for the far quicker search of `value` for one byte. It may be NULL. */
void checker_search(Checker *checker, const char *value);
void checker_report(Checker *checker, const Rule *rule, const char *subject);
/* Puts the findings in the order of the code, and gives them their lines and columns. */
void checker_order_findings(Checker *checker);

void judge_run(Checker *checker, const Command *command);
void judge_path(Checker *checker, Operation operation, const char *folder, const char *path);
/* By a letter: r read, w write, d delete, D delete a tree, c change, m move, l list, u use; any other is no file. */
void judge_path_as(Checker *checker, char role, const char *folder, const char *path);
void judge_import(Checker *checker, Language language, const char *module, bool only_loopback);
/* A dotted name that the code mentions; with "()" at its end, one that it calls. */
void judge_name(Checker *checker, Language language, const char *name, bool only_loopback);
void judge_shape(Checker *checker, Shape shape, const char *subject);

/* Judges code that other code hands to an interpreter. `arguments` begins with $0. */
void judge_code(Checker *checker, Language language, const char *code, StringList arguments, Surroundings around);
/* Judges a program start with all that follows from it, and returns its output as a value. */
const char *judge_command(Checker *checker, StringList argv, Surroundings around);

typedef struct {
    const char *at;
    const char *message;
    bool past_limit;
} SyntaxError;

/*
 * Judges nested code by calling `read`, which returns false, having judged nothing, if it does not parse. Where the
 * code stands word for word in the input, `read` gets that copy, so that findings point into it.
 */
typedef bool NestedReader(void *reader, Text code, SyntaxError *error);
void judge_nested(Checker *checker, const char *code, NestedReader *read, void *reader);

void export_variable(Checker *checker, Surroundings *around, const char *name, const char *value);

/* replace_text, counted as work. */
const char *checker_replace(Checker *checker, const char *value, const char *old, const char *replacement,
                            bool everywhere);
/* The absolute path, or one that starts with a mark if its folder is unknown. */
const char *checker_resolve(Checker *checker, const char *folder, const char *path);
