/* The payload's stdin, stdout and stderr. They are pipes or the jail's own terminal, so that it never holds a file of
 * the caller's. */
#pragma once

#include "base/loop.h"
#include "base/sink.h"
#include "jail/jail.h"
#include "model/outcome.h"
#include "session/feed.h"
#include "session/steering.h"
#include "session/terminal.h"

typedef struct {
    const Limits *limits;
    int cancellation;
    int input; /* copied to the payload's stdin; with -1, `input_text` is */
    Text input_text;
    bool keeps_input_open;
    bool relays_terminal; /* the jail's, to the caller's */
    Sink *raw[2];         /* NULL, or where stdout and stderr pass through to */
    bool disarms_output;
    Sink *records;
    void *context;
    void (*on_output)(void *context, int stream, Text bytes); /* may be NULL */
} StreamSetup;

typedef struct {
    const StreamSetup *setup;
    Jail *jail;
    Outcome *outcome;
    Feed feed;
    Terminal terminal;
    Queue output[2];    /* holds an unfinished character or secret between two reads */
    size_t shown_early; /* of what stdout holds, on a terminal */
    struct {
        short output[2], raw[2], records;
    } ready;
} Streams;

void streams_open(Streams *streams, const StreamSetup *setup, Jail *jail, Outcome *outcome);
void streams_watch(Streams *streams, Loop *loop);
/* Returns whether output moved, or waits for a slow reader. */
bool streams_serve(Streams *streams);
/* Gives the command its input, signal or size. Returns 0 or an errno. */
int streams_steer(Streams *streams, const Steering *steering);
/* Adds a line to the payload's stderr. */
void streams_add_line(Streams *streams, const char *line);
/* After the payload's death: takes what is left in the pipes. */
void streams_close(Streams *streams);
