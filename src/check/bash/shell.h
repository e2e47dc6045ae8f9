/* What the check knows of a running shell, and of its variables. */
#pragma once

#include "check/bash/tree.h"

enum { ALTERNATIVES_MAX = 4, EXPORTED_MAX = 32 };

/* Immutable. A scalar is an array of one. */
typedef struct Variable Variable;
struct Variable {
    StringList elements;
    const Variable *otherwise; /* what it holds if a branch was not taken */
};

typedef struct {
    const char *name;
    const Variable *before;
} Change;

typedef struct Call Call;
struct Call {
    const Statement *function;
    unsigned conditions; /* the shell's counts on entry */
    unsigned forks;
    const Call *caller;
};

typedef struct {
    Checker *checker;
    Arena *arena;
    Map variables;
    Map functions;
    Map uncertain_functions; /* defined in a branch or a subshell */
    LIST_OF(Change) changes; /* so that a subshell's can be undone */
    StringList exported;
    Surroundings around;
    StringList arguments; /* from $0 on; empty if they are unknown */
    Builder *output;      /* NULL unless something reads it */
    const Call *call;
    unsigned depth;
    unsigned conditions; /* branches around the statement at hand */
    unsigned subshells;
    unsigned forks;    /* pipelines and background jobs around it */
    unsigned variant;  /* which alternative of each variable is read */
    unsigned variants; /* how many the words so far had */
    bool expands_aliases;
} Shell;

/* The elements in the current variant, or NULL if nothing is known. */
const StringList *shell_lookup(Shell *shell, const char *name);
/* The first element, or NULL. */
const char *shell_scalar(Shell *shell, const char *name);
void shell_set(Shell *shell, const char *name, const char *value);
void shell_set_array(Shell *shell, const char *name, StringList elements);
void shell_export(Shell *shell, const char *name);
/* Its surroundings, with what it exports as their environment. */
Surroundings shell_surroundings(Shell *shell);
/* Both take a count of `changes` from earlier. After a merge, variables may hold the old value or the new. */
void shell_undo(Shell *shell, size_t mark);
void shell_merge(Shell *shell, size_t mark);
