/*
 * Reads a stream that is plain, or compressed with gzip or zstd, and hashes what comes out. libarchive's own filters
 * cannot serve: they do not show those bytes, and the one for gzip does not check the CRC.
 */
#pragma once

#include "base/error.h"

typedef struct Stream Stream;

/* `limit` is for the bytes that go in, and for those that come out. */
Stream *stream_open(int fd, uint64_t limit, bool hashes_input);
void stream_close(Stream **stream);
#define SCOPED_STREAM __attribute__((cleanup(stream_close))) Stream

/* The block lasts until the next call. An empty one is the end. */
bool stream_read(Stream *stream, Text *block, Error *error);

typedef struct {
    const char *input; /* NULL without `hashes_input` */
    const char *output;
} StreamDigests;

/* Reads what is left. */
bool stream_finish(Arena *arena, Stream *stream, StreamDigests *digests, Error *error);
