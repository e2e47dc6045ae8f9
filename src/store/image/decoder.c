#include "store/image/decoder.h"

#include "store/image/digest.h"
#include "store/image/layer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { MAGIC_BYTES = 10, GZIP_ONLY = 16 };

typedef bool Step(Decoder *decoder, Text *block, Error *error);

struct Decoder {
    int fd;
    uint64_t limit;
    uint64_t bytes_in;
    uint64_t bytes_out;
    Hash *input_hash;
    Hash *output_hash;
    Step *decode;
    z_stream gzip;
    ZSTD_DStream *zstd;
    bool has_ended;
    bool is_in_frame;
    Text unread;
    char *output;
    char input[DECODER_BLOCK_BYTES];
};

Decoder *decoder_open(int fd, uint64_t limit, bool hashes_input)
{
    Decoder *decoder = memory_or_exit(calloc(1, sizeof *decoder));
    decoder->fd = fd;
    decoder->limit = limit;
    decoder->input_hash = hashes_input ? hash_begin() : NULL;
    decoder->output_hash = hash_begin();
    return decoder;
}

void decoder_close(Decoder *decoder)
{
    hash_free(&decoder->input_hash);
    hash_free(&decoder->output_hash);
    /* Both do nothing for a decoder that was never set up. */
    (void)inflateEnd(&decoder->gzip);
    (void)ZSTD_freeDStream(decoder->zstd);
    free(decoder);
}

static bool pass_through(Decoder *decoder, Text *block, Error *error)
{
    (void)error;
    *block = decoder->unread;
    if (block->start != decoder->output)
        block->start = memcpy(decoder->output, block->start, block->length);
    decoder->unread.length = 0;
    return true;
}

/* A file may have many members. Zeros between and after them are padding, as gzip(1) has it. */
static bool decode_gzip(Decoder *decoder, Text *block, Error *error)
{
    z_stream *gzip = &decoder->gzip;
    while (!decoder->is_in_frame && decoder->unread.length && !*decoder->unread.start)
        decoder->unread = text_after(decoder->unread, 1);
    if (!decoder->is_in_frame && !decoder->unread.length)
        return true;
    gzip->next_in = (const Bytef *)decoder->unread.start;
    gzip->avail_in = (uInt)decoder->unread.length;
    gzip->next_out = (Bytef *)decoder->output;
    gzip->avail_out = DECODER_BLOCK_BYTES;
    int result = inflate(gzip, Z_NO_FLUSH);
    decoder->unread = text_after(decoder->unread, decoder->unread.length - gzip->avail_in);
    *block = (Text){decoder->output, DECODER_BLOCK_BYTES - gzip->avail_out};
    decoder->is_in_frame = result != Z_STREAM_END;
    return result == Z_OK || result == Z_BUF_ERROR || (result == Z_STREAM_END && inflateReset(gzip) == Z_OK) ||
           fail(error, "its gzip data is damaged: %s", gzip->msg ? gzip->msg : zError(result));
}

static bool decode_zstd(Decoder *decoder, Text *block, Error *error)
{
    ZSTD_inBuffer input = {decoder->unread.start, decoder->unread.length};
    ZSTD_outBuffer output = {decoder->output, DECODER_BLOCK_BYTES};
    if (!decoder->is_in_frame && !decoder->unread.length)
        return true;
    size_t result = ZSTD_decompressStream(decoder->zstd, &output, &input);
    if (ZSTD_isError(result))
        return fail(error, "its zstd data cannot be read: %s", ZSTD_getErrorName(result));
    decoder->unread = text_after(decoder->unread, input.pos);
    decoder->is_in_frame = result != 0;
    *block = (Text){decoder->output, output.pos};
    return true;
}

static bool choose_decoder(Decoder *decoder, Error *error)
{
    Text start = decoder->unread;
    bool is_skippable_frame =
        start.length && (*start.start & 0xF0) == 0x50 && text_starts_with(text_after(start, 1), "\x2A\x4D\x18");
    bool is_bzip2 =
        text_starts_with(start, "BZh") && start.length > 4 && text_starts_with(text_after(start, 4), "1AY&SY");
    if (is_bzip2 || text_starts_with(start, "\3757zXZ"))
        return fail(error, "it is compressed with %s, and only gzip and zstd are read; pipe it through '%s -dc'",
                    is_bzip2 ? "bzip2" : "xz", is_bzip2 ? "bzip2" : "xz");
    decoder->decode = pass_through;
    if (text_starts_with(start, "\x1F\x8B\x08")) {
        decoder->decode = decode_gzip;
        return inflateInit2(&decoder->gzip, GZIP_ONLY + MAX_WBITS) == Z_OK || fail(error, "cannot start zlib");
    }
    if (is_skippable_frame || text_starts_with(start, "\x28\xB5\x2F\xFD")) {
        decoder->decode = decode_zstd;
        decoder->zstd = memory_or_exit(ZSTD_createDStream());
    }
    return true;
}

static bool refill(Decoder *decoder, Error *error)
{
    /* Plain bytes, once they are known to be so, need no copy. */
    char *buffer = decoder->decode == pass_through ? decoder->output : decoder->input;
    size_t length = 0;
    while (length < MAGIC_BYTES && !decoder->has_ended) {
        ssize_t count = TEMP_FAILURE_RETRY(read(decoder->fd, buffer + length, DECODER_BLOCK_BYTES - length));
        if (count < 0)
            return fail_errno(error, "cannot read it");
        decoder->has_ended = !count;
        length += (size_t)count;
    }
    decoder->unread = (Text){buffer, length};
    if (!decoder->decode && !choose_decoder(decoder, error))
        return false;
    if (decoder->input_hash && decoder->decode != pass_through)
        hash_add(decoder->input_hash, decoder->unread);
    return (decoder->bytes_in += length) <= decoder->limit || fail_too_many_bytes(decoder->limit, error);
}

bool decoder_read(Decoder *decoder, char *buffer, Text *block, Error *error)
{
    decoder->output = buffer;
    *block = (Text){decoder->output, 0};
    do {
        if ((!decoder->unread.length && !refill(decoder, error)) || !decoder->decode(decoder, block, error))
            return false;
    } while (!block->length && (decoder->unread.length || !decoder->has_ended));
    if (!block->length && decoder->is_in_frame)
        return fail(error, "its compressed data is cut short");
    hash_add(decoder->output_hash, *block);
    return (decoder->bytes_out += block->length) <= decoder->limit || fail_too_many_bytes(decoder->limit, error);
}

StreamDigests decoder_digests(Arena *arena, Decoder *decoder)
{
    const char *output = hash_digest(arena, decoder->output_hash);
    bool is_plain = !decoder->input_hash || decoder->decode == pass_through;
    return (StreamDigests){is_plain ? output : hash_digest(arena, decoder->input_hash), output};
}
