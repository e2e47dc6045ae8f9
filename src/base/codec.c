#include "base/codec.h"

#include <assert.h>
#include <math.h>

void code_require(Codec *codec, bool condition)
{
    codec->is_faulty = codec->is_faulty || !condition;
}

/* Takes the next `size` bytes of the message. Returns NULL if they are missing, or an earlier field was invalid. */
static const char *take(Codec *codec, size_t size)
{
    code_require(codec, size <= codec->unread.length);
    if (codec->is_faulty)
        return NULL;
    const char *taken = codec->unread.start;
    codec->unread = text_after(codec->unread, size);
    return taken;
}

void code_bytes(Codec *codec, void *bytes, size_t size)
{
    if (!codec->is_reading) {
        builder_add(&codec->written, (Text){bytes, size});
        return;
    }
    const char *taken = take(codec, size);
    if (taken)
        memcpy(bytes, taken, size);
    else
        memset(bytes, 0, size);
}

void code_bool(Codec *codec, bool *value)
{
    unsigned char byte = !codec->is_reading && *value;
    CODE_INTEGER(codec, byte);
    code_require(codec, byte <= 1);
    if (codec->is_reading)
        *value = byte == 1;
}

void code_amount(Codec *codec, double *value)
{
    code_bytes(codec, value, sizeof *value);
    code_require(codec, isfinite(*value) && *value >= 0);
}

void code_text(Codec *codec, Text *text)
{
    size_t length = text->length;
    CODE_INTEGER(codec, length);
    if (!codec->is_reading) {
        builder_add(&codec->written, *text);
        builder_add_char(&codec->written, '\0');
        return;
    }
    const char *start = take(codec, length);
    const char *end = take(codec, 1);
    code_require(codec, end && !*end);
    *text = codec->is_faulty ? text_of("") : (Text){start, length};
}

void code_string(Codec *codec, const char **string)
{
    if (!codec->is_reading) {
        builder_add(&codec->written, (Text){*string, strlen(*string) + 1});
        return;
    }
    const char *start = take(codec, strnlen(codec->unread.start, codec->unread.length) + 1);
    *string = start ? start : "";
}

void code_optional_string(Codec *codec, const char **string)
{
    bool is_present = *string;
    code_bool(codec, &is_present);
    if (is_present)
        code_string(codec, string);
    else if (codec->is_reading)
        *string = NULL;
}

void code_strings(Codec *codec, StringList *strings)
{
    CODE_LIST(codec, *strings, code_string);
}

void code_fd(Codec *codec, int *fd)
{
    bool is_present = *fd >= 0;
    code_bool(codec, &is_present);
    if (codec->is_reading) {
        code_require(codec, !is_present || codec->fds_taken < codec->fd_count);
        *fd = is_present && !codec->is_faulty ? codec->fds[codec->fds_taken++] : -1;
    } else if (is_present) {
        assert(codec->fd_count < MESSAGE_FDS_MAX);
        codec->fds[codec->fd_count++] = *fd;
    }
}

bool codec_read(Codec *codec, Coder *coder, void *value)
{
    assert(codec->is_reading);
    coder(codec, value);
    return !codec->is_faulty && !codec->unread.length && codec->fds_taken == codec->fd_count;
}
