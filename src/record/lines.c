#include "record/lines.h"

#include "record/request.h"

#include <errno.h>

const char LINE_TOO_LONG_MESSAGE[] = "the request's line is over 64 MiB, and its code is limited to 8 MiB";

LineState lines_next(LineReader *reader, Text *line)
{
    for (;;) {
        queue_drop(&reader->buffer, reader->taken);
        reader->taken = 0;
        Text content = queue_content(&reader->buffer);
        const char *newline = memchr(content.start + reader->scanned, '\n', content.length - reader->scanned);
        bool is_too_long =
            !reader->is_skipping && (newline ? (size_t)(newline - content.start) : content.length) > REQUEST_BYTES_MAX;
        if (!newline && !is_too_long && !(content.length && (reader->has_ended || reader->is_skipping))) {
            reader->scanned = content.length;
            return LINE_NONE;
        }
        *line = newline ? text_between(content.start, newline) : content;
        reader->taken = line->length + (newline != NULL);
        reader->scanned = 0;
        bool was_skipping = reader->is_skipping;
        reader->is_skipping = !newline && (was_skipping || is_too_long);
        if (is_too_long)
            return LINE_TOO_LONG;
        if (!was_skipping && text_trim(text_without_bom(*line)).length)
            return LINE_READY;
    }
}

void lines_read(LineReader *reader)
{
    ssize_t count = queue_read(&reader->buffer, reader->fd);
    reader->error = count < 0 && errno != EAGAIN ? errno : 0;
    reader->has_ended = count == 0 || reader->error;
}
