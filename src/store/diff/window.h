/* A file of any size, read through one small buffer. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { WINDOW_BYTES = 65536, WINDOW_PIECE = 4096 };

typedef struct {
    int fd; /* -1 for an empty one */
    uint64_t size;
    uint64_t start; /* of what the buffer holds */
    size_t length;
    int error; /* errno of a read that failed; from then on the file seems to end there */
    char buffer[WINDOW_BYTES];
} Window;

bool window_open(Window *window, int fd);
/* The bytes from `offset` on: at least WINDOW_PIECE of them, unless the file ends first. */
Text window_at(Window *window, uint64_t offset);
/* The start of the line that `offset` is the end of. */
uint64_t window_line_before(Window *window, uint64_t offset);
uint64_t window_line_after(Window *window, uint64_t offset);
