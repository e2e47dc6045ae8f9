/*
 * Reads bytes that are plain, or compressed with gzip or zstd, and hashes what comes out. libarchive's own filters
 * cannot serve: they do not show those bytes, and the one for gzip does not check the CRC.
 */
#pragma once

#include "base/error.h"

enum { DECODER_BLOCK_BYTES = 256 * 1024 };

typedef struct Decoder Decoder;

/* `limit` is for the bytes that go in, and for those that come out. */
Decoder *decoder_open(int fd, uint64_t limit, bool hashes_input);
void decoder_close(Decoder *decoder);

/* `buffer` has room for a block. An empty block is the end. */
bool decoder_read(Decoder *decoder, char *buffer, Text *block, Error *error);

typedef struct {
    const char *input; /* only with `hashes_input` */
    const char *output;
} StreamDigests;

/* Once it has ended. */
StreamDigests decoder_digests(Arena *arena, Decoder *decoder);
