/* The steps of one apply, and carrying them out in either direction. */
#pragma once

#include "workspace/layer.h"

/* A file is made under this name, and renamed into place when it is whole. */
#define UNFINISHED ".jailexec-unfinished"

typedef enum { BEFORE, AFTER } Side;

typedef struct {
    const char *path;
    const char *fingerprint[2]; /* of each side */
    bool is_left_alone;
} Step;

typedef struct {
    Arena *arena;
    int folder;          /* holds the file "journal", and under each step's number what it replaces */
    LIST_OF(Step) steps; /* a folder comes before its content */
} Journal;

/* Keeps what the steps replace, writes the journal, and waits for the disk. */
bool journal_write(const Journal *journal, int workspace, Error *error);
bool journal_read(Journal *journal);

/* The paths that are not as they are on `side`, or that lie unknown in a folder which leaving it would remove. */
StringList journal_conflicts(const Journal *journal, int workspace, Side side);
/* Makes each path as it is on `side`, from whatever state an interruption left. */
bool journal_go_to(const Journal *journal, const Layer *layer, Side side, Error *error);
