/* Runs a decoder in a thread, a few blocks ahead, so that hashing and decompressing do not hold up the writing. */
#pragma once

#include "store/image/decoder.h"

typedef struct Stream Stream;

/* As decoder_open. `fd` is a regular file or a socket. */
Stream *stream_open(int fd, uint64_t limit, bool hashes_input);
void stream_close(Stream **stream);
#define SCOPED_STREAM __attribute__((cleanup(stream_close))) Stream

/* The block lasts until the next call. An empty one is the end. */
bool stream_read(Stream *stream, Text *block, Error *error);
/* Reads what is left. */
bool stream_finish(Arena *arena, Stream *stream, StreamDigests *digests, Error *error);
