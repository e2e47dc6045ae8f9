#include "audit/record/lines.h"

#include "base/units.h"

#include <errno.h>

static bool is_too_large(const LineReader *reader)
{
    return reader->length > reader->limits.bytes || reader->outline.values > reader->limits.values;
}

void lines_release(LineReader *reader)
{
    if (!reader->is_returned)
        return;
    queue_drop(&reader->buffer, reader->scanned);
    outline_free(&reader->outline);
    if (reader->length > LONG_LINE_BYTES) {
        queue_shrink(&reader->buffer);
        return_free_memory();
    }
    reader->length = reader->scanned = 0;
    reader->is_returned = false;
}

/* Returns whether the line has ended. */
static bool scan_line(LineReader *reader, Text *line)
{
    Text fresh = text_after(queue_content(&reader->buffer), reader->scanned);
    const char *newline = memchr(fresh.start, '\n', fresh.length);
    Text piece = newline ? text_between(fresh.start, newline) : fresh;
    outline_add(&reader->outline, piece);
    reader->length += piece.length;
    reader->scanned += piece.length + (newline != NULL);
    if (is_too_large(reader)) {
        queue_drop(&reader->buffer, reader->scanned);
        queue_shrink(&reader->buffer);
        reader->scanned = 0;
    }
    *line = (Text){queue_content(&reader->buffer).start, is_too_large(reader) ? 0 : reader->length};
    return newline || (reader->has_ended && reader->length);
}

LineState lines_next(LineReader *reader, Text *line)
{
    for (lines_release(reader); scan_line(reader, line); lines_release(reader)) {
        reader->is_returned = true;
        reader->number++;
        if (is_too_large(reader))
            return LINE_TOO_LARGE;
        if (text_trim(text_without_bom(*line)).length)
            return LINE_READY;
    }
    return LINE_NONE;
}

void lines_read(LineReader *reader)
{
    ssize_t count = queue_read(&reader->buffer, reader->fd);
    reader->error = count < 0 && errno != EAGAIN ? errno : 0;
    reader->has_ended = count == 0 || reader->error;
}

void lines_close(LineReader *reader)
{
    queue_free(&reader->buffer);
    outline_free(&reader->outline);
}

const char *lines_excess(const LineReader *reader, Arena *arena)
{
    return reader->length > reader->limits.bytes
               ? arena_format(arena, "the line is over %zu MiB", (size_t)(reader->limits.bytes / MIB))
               : arena_format(arena, "the line has over %zu JSON values", reader->limits.values);
}
