/* Lines of JSON, as they arrive. One that passes a limit is dropped as it comes, and only its outline is kept. */
#pragma once

#include "audit/record/outline.h"
#include "base/queue.h"

/* Parsing a line of this length can take a megabyte, which is worth giving back. */
enum { LONG_LINE_BYTES = 8192 };

typedef struct {
    size_t bytes;
    size_t values;
} LineLimits;

/* Set `fd` and `limits`, and leave the rest zero. */
typedef struct {
    int fd;
    LineLimits limits;
    Queue buffer;
    Outline outline; /* of the line under way, or last returned */
    size_t length;   /* of that line, so far */
    size_t scanned;  /* how much of it is in the buffer */
    size_t number;   /* of the line last returned, from 1 */
    bool is_returned;
    bool has_ended;
    int error;
} LineReader;

typedef enum { LINE_NONE, LINE_READY, LINE_TOO_LARGE } LineState;

/* The next line that is not blank, among the bytes read so far. It is valid until the next call of either. */
LineState lines_next(LineReader *reader, Text *line);
/* Gives the memory of the line last returned back to the system, with what was freed after work on it. */
void lines_release(LineReader *reader);
/* Call when the descriptor is readable. */
void lines_read(LineReader *reader);
void lines_close(LineReader *reader);

/* After LINE_TOO_LARGE: a sentence that names the limit. */
const char *lines_excess(const LineReader *reader, Arena *arena);
