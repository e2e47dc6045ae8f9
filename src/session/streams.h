/* The payload's stdin, stdout and stderr. They are always pipes, so that it never holds a terminal or a host file. */
#pragma once

#include "session/watch.h"

enum { STREAM_POLLS = 6 };

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    int input; /* -1 at its end */
    size_t input_bytes;
    Queue feed;
    Queue output[2]; /* holds an unfinished character or secret between two reads */
} Streams;

void streams_open(Streams *streams, const Watch *watch, Outcome *outcome);
void streams_poll(const Streams *streams, struct pollfd polls[STREAM_POLLS]);
/* Returns whether output moved, or waits for a slow reader. */
bool streams_serve(Streams *streams, const struct pollfd polls[STREAM_POLLS]);
/* Adds a line to the payload's stderr. */
void streams_say(Streams *streams, const char *line);
/* After the payload's death: takes what is left in the pipes. */
void streams_close(Streams *streams);
