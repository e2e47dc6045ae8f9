/* --jsonl as the client of a session: it passes on the records of its jobs, and ends a session that it has started. */
#pragma once

#include "session/pool.h"

/* Start with NO_ATTACHMENT. */
typedef struct {
    int socket; /* -1 without a session, and once that has ended */
    Queue unfinished;
} Attachment;

#define NO_ATTACHMENT ((Attachment){-1})

/* Starts or joins the session. The options then name us as its owner, and start no other in its place. */
bool attachment_open(Attachment *attachment, RunOptions *options, Error *error);
/* Call when the socket is readable. Adds whole records, each after the result of the request that started its job. */
void attachment_serve(Attachment *attachment, Pool *pool, Sink *records);
/* Returns false if the session's end has failed, of which the user has been told. */
bool attachment_close(Attachment *attachment, Front *front);
