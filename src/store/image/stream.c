#include "store/image/stream.h"

#include "store/image/digest.h"
#include "store/image/layer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { BLOCK_BYTES = 128 * 1024, MAGIC_BYTES = 10, GZIP_ONLY = 16 };

typedef bool Decoder(Stream *stream, Text *block, Error *error);

struct Stream {
    int fd;
    uint64_t limit;
    uint64_t bytes_in;
    uint64_t bytes_out;
    Hash *input_hash;
    Hash *output_hash;
    Decoder *decode;
    z_stream gzip;
    ZSTD_DStream *zstd;
    bool has_ended;
    bool is_in_frame;
    Text unread;
    char input[BLOCK_BYTES];
    char output[BLOCK_BYTES];
};

Stream *stream_open(int fd, uint64_t limit, bool hashes_input)
{
    Stream *stream = memory_or_exit(calloc(1, sizeof *stream));
    stream->fd = fd;
    stream->limit = limit;
    stream->input_hash = hashes_input ? hash_begin() : NULL;
    stream->output_hash = hash_begin();
    return stream;
}

void stream_close(Stream **stream)
{
    hash_free(&(*stream)->input_hash);
    hash_free(&(*stream)->output_hash);
    /* Both do nothing for a decoder that was never set up. */
    (void)inflateEnd(&(*stream)->gzip);
    (void)ZSTD_freeDStream((*stream)->zstd);
    free(*stream);
    *stream = NULL;
}

static bool pass_through(Stream *stream, Text *block, Error *error)
{
    (void)error;
    *block = stream->unread;
    stream->unread.length = 0;
    return true;
}

/* A file may have many members. Zeros between and after them are padding, as gzip(1) has it. */
static bool decode_gzip(Stream *stream, Text *block, Error *error)
{
    z_stream *gzip = &stream->gzip;
    while (!stream->is_in_frame && stream->unread.length && !*stream->unread.start)
        stream->unread = text_after(stream->unread, 1);
    if (!stream->is_in_frame && !stream->unread.length)
        return true;
    gzip->next_in = (const Bytef *)stream->unread.start;
    gzip->avail_in = (uInt)stream->unread.length;
    gzip->next_out = (Bytef *)stream->output;
    gzip->avail_out = BLOCK_BYTES;
    int result = inflate(gzip, Z_NO_FLUSH);
    stream->unread = text_after(stream->unread, stream->unread.length - gzip->avail_in);
    *block = (Text){stream->output, BLOCK_BYTES - gzip->avail_out};
    stream->is_in_frame = result != Z_STREAM_END;
    return result == Z_OK || result == Z_BUF_ERROR || (result == Z_STREAM_END && inflateReset(gzip) == Z_OK) ||
           fail(error, "its gzip data is damaged: %s", gzip->msg ? gzip->msg : zError(result));
}

static bool decode_zstd(Stream *stream, Text *block, Error *error)
{
    ZSTD_inBuffer input = {stream->unread.start, stream->unread.length};
    ZSTD_outBuffer output = {stream->output, BLOCK_BYTES};
    if (!stream->is_in_frame && !stream->unread.length)
        return true;
    size_t result = ZSTD_decompressStream(stream->zstd, &output, &input);
    if (ZSTD_isError(result))
        return fail(error, "its zstd data cannot be read: %s", ZSTD_getErrorName(result));
    stream->unread = text_after(stream->unread, input.pos);
    stream->is_in_frame = result != 0;
    *block = (Text){stream->output, output.pos};
    return true;
}

static bool choose_decoder(Stream *stream, Error *error)
{
    Text start = stream->unread;
    bool is_skippable_frame =
        start.length && (*start.start & 0xF0) == 0x50 && text_starts_with(text_after(start, 1), "\x2A\x4D\x18");
    bool is_bzip2 =
        text_starts_with(start, "BZh") && start.length > 4 && text_starts_with(text_after(start, 4), "1AY&SY");
    if (is_bzip2 || text_starts_with(start, "\3757zXZ"))
        return fail(error, "it is compressed with %s, and only gzip and zstd are read; pipe it through '%s -dc'",
                    is_bzip2 ? "bzip2" : "xz", is_bzip2 ? "bzip2" : "xz");
    stream->decode = pass_through;
    if (text_starts_with(start, "\x1F\x8B\x08")) {
        stream->decode = decode_gzip;
        return inflateInit2(&stream->gzip, GZIP_ONLY + MAX_WBITS) == Z_OK || fail(error, "cannot start zlib");
    }
    if (is_skippable_frame || text_starts_with(start, "\x28\xB5\x2F\xFD")) {
        stream->decode = decode_zstd;
        stream->zstd = memory_or_exit(ZSTD_createDStream());
    }
    return true;
}

static bool refill(Stream *stream, Error *error)
{
    size_t length = 0;
    while (length < MAGIC_BYTES && !stream->has_ended) {
        ssize_t count = TEMP_FAILURE_RETRY(read(stream->fd, stream->input + length, BLOCK_BYTES - length));
        if (count < 0)
            return fail_errno(error, "cannot read it");
        stream->has_ended = !count;
        length += (size_t)count;
    }
    stream->unread = (Text){stream->input, length};
    if (!stream->decode && !choose_decoder(stream, error))
        return false;
    if (stream->input_hash && stream->decode != pass_through)
        hash_add(stream->input_hash, stream->unread);
    return (stream->bytes_in += length) <= stream->limit || fail_too_many_bytes(stream->limit, error);
}

bool stream_read(Stream *stream, Text *block, Error *error)
{
    *block = (Text){stream->output, 0};
    do {
        if ((!stream->unread.length && !refill(stream, error)) || !stream->decode(stream, block, error))
            return false;
    } while (!block->length && (stream->unread.length || !stream->has_ended));
    if (!block->length && stream->is_in_frame)
        return fail(error, "its compressed data is cut short");
    hash_add(stream->output_hash, *block);
    return (stream->bytes_out += block->length) <= stream->limit || fail_too_many_bytes(stream->limit, error);
}

bool stream_finish(Arena *arena, Stream *stream, StreamDigests *digests, Error *error)
{
    for (Text block = {.length = 1}; block.length;)
        if (!stream_read(stream, &block, error))
            return false;
    digests->output = hash_digest(arena, stream->output_hash);
    digests->input = !stream->input_hash              ? NULL
                     : stream->decode == pass_through ? digests->output
                                                      : hash_digest(arena, stream->input_hash);
    return true;
}
