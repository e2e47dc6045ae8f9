/* Lines of requests, as they arrive. A line past the limit is passed over, and never held in memory. */
#pragma once

#include "base/queue.h"

typedef struct {
    int fd;
    Queue buffer;
    size_t scanned; /* this much of the buffer holds no newline */
    size_t taken;   /* the line last returned */
    bool is_skipping;
    bool has_ended;
    int error;
} LineReader;

typedef enum { LINE_NONE, LINE_READY, LINE_TOO_LONG } LineState;

/* The next line that is not blank, among the bytes read so far. It is valid until the next call. */
LineState lines_next(LineReader *reader, Text *line);
/* Call when the descriptor is readable. */
void lines_read(LineReader *reader);

extern const char LINE_TOO_LONG_MESSAGE[];
