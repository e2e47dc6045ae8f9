/*
 * Tells a model's reply from a script, and finds the code in a reply. It reads hostile input, so the product calls it
 * only inside the confined checker. The front joins the pieces, and that text is then checked and run like any script.
 */
#pragma once

#include "policy/policy.h"

enum { PIECES_MAX = 100000 };

/* Whole lines of the input, less the start of the first. */
typedef struct {
    unsigned offset;
    unsigned length;
} Piece;

typedef struct {
    bool is_reply;        /* else the input is a script, and nothing below is set */
    const char *problem;  /* why nothing can run, or NULL */
    const char *left_out; /* a sentence on the blocks that do not run, or NULL */
    Language language;    /* LANGUAGE_UNKNOWN if no fence names it */
    LIST_OF(Piece) pieces;
} Reply;

/* `wanted` is the language that the caller has named, or LANGUAGE_UNKNOWN. A NUL must follow the input. */
Reply read_reply(Arena *arena, Text input, Language wanted);
