/*
 * Feeds the payload's stdin, and leaves what it does not read to the next reader, so that
 * "... | while read line; do jailexec ...; done" loses no lines.
 *
 * A file is sought back afterwards. From a pipe or a socket, a page at a time is only lent: it is copied without being
 * consumed, and taken from the source when the payload has read it.
 */
#pragma once

#include "base/loop.h"
#include "base/queue.h"

typedef enum { FEED_UNDECIDED, FEED_COPIES, FEED_LENDS_PIPE, FEED_LENDS_SOCKET } FeedMode;

typedef struct {
    int source; /* the caller's; -1 if there is none */
    int *pipe;  /* our end of the payload's stdin, which is closed at the source's end */
    int unread; /* the payload's end; -1 if it has a terminal */
    FeedMode mode;
    bool has_ended;
    double next_end_key; /* when to type it on a terminal; 0 before the first */
    bool is_within_line;
    bool awaits_payload; /* to read what was lent */
    size_t lent;
    size_t taken;  /* from the source, in all */
    Queue pending; /* taken, and not yet written */
    short source_is_ready;
    short pipe_is_ready;
} Feed;

/* Without a source, the payload gets `text`, and then the end unless it `stays_open`. */
void feed_open(Feed *feed, int source, Text text, bool stays_open, int *pipe, int unread);
/* For one that stays open. Returns 0 or an errno. */
int feed_add(Feed *feed, Text text, bool is_last);
void feed_watch(Feed *feed, Loop *loop);
/* A failure sets errno. */
bool feed_serve(Feed *feed);
/* After the payload's death. */
void feed_close(Feed *feed);
