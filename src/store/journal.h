/*
 * The steps of one apply, and carrying them out in either direction. Before the workspace is touched, the steps and
 * all that they replace are on disk, marked as to be reverted; the mark goes when the apply is whole. So undoing an
 * apply, and recovering from one that was cut short, are the same act.
 */
#pragma once

#include "store/sandbox.h"

/* What a step's files in the workspace are called while they are on their way. */
#define TEMPORARY_PREFIX ".jailexec-"

typedef enum { BEFORE, AFTER } Side;

typedef struct {
    int64_t number;
    const char *path;
    const char *fingerprint[2]; /* of each side */
    const char *base;           /* of the change; NULL for a step that only serves others */
    Hold hold;
    uint64_t inode;     /* of a file with other names that could only be kept as a copy; else 0 */
    bool is_left_alone; /* the workspace keeps what it has */
    bool has_begun;     /* this process has changed the path */
} Step;

typedef struct {
    Sandbox *sandbox;
    int64_t number;
    const char *folder;  /* from the sandbox's */
    LIST_OF(Step) steps; /* a folder comes before its content */
    Map by_path;
    bool is_forced;
    StringList warnings;
} Journal;

void journal_index(Journal *journal);
mode_t step_mode(const Step *step, Side side);
bool step_changes_nothing(const Step *step);
/* Where a side's version of the step lies, from the sandbox's folder. */
const char *step_file(const Journal *journal, const Step *step, Side side);
/* The same for the base, which is there only if it is not the version before. */
const char *step_base_file(const Journal *journal, const Step *step);
/* Whether it lies in the store of objects of a repository that the journal neither makes nor removes. */
bool is_lasting_object(const Journal *journal, const char *path);

/* Whether going back leaves it there: by now, another branch may need any object that an apply has added. */
bool step_outlasts_undo(const Journal *journal, const Step *step);

/* Within a transaction. */
void journal_put(const Journal *journal, bool is_reverting);
/* The numbers of the applies, the latest first. */
typedef LIST_OF(int64_t) ApplyNumbers;
ApplyNumbers journal_numbers(Sandbox *sandbox, bool only_reverting);
/* Reads the steps that are to be reverted, or those that are not. */
bool journal_read(Sandbox *sandbox, int64_t number, bool is_reverting, Journal *journal, Error *error);

/* Adds the paths that the journal does not know, in a folder that going to `side` would remove. */
void add_unknown_content(const Journal *journal, const Step *step, Side side, StringList *conflicts);

/* Makes each path as it was before, from whatever state an interruption left, and forgets the steps. */
bool journal_revert(Journal *journal, Error *error);
bool finish_interrupted(Sandbox *sandbox, Error *error);
