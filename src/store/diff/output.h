/* A patch on its way out: with secrets blanked, and on a terminal with nothing that it would obey. */
#pragma once

#include "base/queue.h"

/* Set `fd`, and leave the rest zero. */
typedef struct {
    int fd; /* -1 in the role "files", which sends the patch to the front and knows no secret */
    Queue pending;
    int error; /* errno of a write that failed */
    bool has_blanked;
} PatchOutput;

void output_add(PatchOutput *output, Text bytes);
/* Writes the rest, and frees the buffer. */
bool output_finish(PatchOutput *output);
