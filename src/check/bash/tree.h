/* A parsed bash script. */
#pragma once

#include "check/checker.h"

enum { BASH_DEPTH_MAX = 100 };

typedef struct Word Word;
typedef struct Statement Statement;

typedef enum {
    PART_TEXT,
    PART_PARAMETER,
    PART_COMMANDS,    /* $(...) or `...` */
    PART_INPUT_PIPE,  /* <(...) */
    PART_OUTPUT_PIPE, /* >(...) */
    PART_COMPUTED,    /* arithmetic and the like: only the substitutions inside it matter */
    PART_UNPARSED,    /* bash would find this error only on running it */
} PartKind;

typedef struct Part Part;
struct Part {
    PartKind kind;
    bool quoted;
    char prefix;      /* '#' or '!' before a parameter's name */
    char operator[3]; /* after it, as ":-" */
    const char *text; /* the text, the parameter's name, or the error */
    Word *subscript;
    Word *operand;
    Statement *commands;
    Part *next;
};

struct Word {
    Text source;
    Part *parts;
    const char *assigns; /* with NAME=, the name; the parts are then the value */
    bool appends;
    bool is_array;
    Word *subscript;
    Word *elements;
    Word *next;
};

typedef struct Redirect Redirect;
struct Redirect {
    int fd; /* -1 if none is written */
    const char *operator;
    Word *target; /* for a heredoc, its body */
    Redirect *next;
};

typedef enum {
    STATEMENT_COMMAND,
    STATEMENT_TEST, /* [[ ]], (( )), or the words of a case: expanded, not run */
    STATEMENT_FOR,  /* the head of a loop, in the place of its condition */
    STATEMENT_GROUP,
    STATEMENT_SUBSHELL,
    STATEMENT_PIPELINE,
    STATEMENT_CHAIN,    /* && and || */
    STATEMENT_BRANCHES, /* if or case: any of its children may run */
    STATEMENT_LOOP,     /* its last child is the body */
} StatementKind;

struct Statement {
    StatementKind kind;
    bool in_background;
    Text source;
    const char *function; /* the name under which it is defined rather than run */
    const char *variable; /* of a for loop */
    Word *words;
    Redirect *redirects;
    Statement *first;
    Statement *next;
};

/* Returns a group, or NULL and an error. */
Statement *bash_parse(Checker *checker, Text code, SyntaxError *error);

/* The word's text if it is plain and unquoted, else "". */
const char *word_plain(const Word *word);
