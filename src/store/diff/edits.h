/*
 * The differences between two files, line by line, in bounded memory. Equal bytes are passed over. From a difference
 * on, lines are read until the files agree again for a stretch, and Myers' algorithm then works on what lies between.
 */
#pragma once

#include "store/diff/window.h"

enum { OLD_FILE, NEW_FILE };

typedef struct {
    uint64_t offset;
    uint64_t line; /* how many come before it */
} Position;

/* Lines of the old file give way to lines of the new. Either stretch may be empty. */
typedef struct {
    Position start[2];
    Position end[2];
} Edit;

typedef void EditVisitor(const Edit *edit, void *context);
typedef struct EditFinder EditFinder;

/* It serves any number of pairs. */
EditFinder *edit_finder(Arena *arena);
void find_edits(EditFinder *finder, Window files[2], EditVisitor *visit, void *context);
