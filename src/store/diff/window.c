#include "store/diff/window.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

bool window_open(Window *window, int fd)
{
    struct stat status = {0};
    bool is_known = fd < 0 || fstat(fd, &status) == 0;
    window->fd = fd;
    window->size = (uint64_t)status.st_size;
    window->start = window->length = 0;
    window->error = 0;
    return is_known;
}

Text window_at(Window *window, uint64_t offset)
{
    if (offset >= window->size)
        return text_of("");
    if (offset < window->start || MIN(offset + WINDOW_PIECE, window->size) > window->start + window->length) {
        size_t wanted = (size_t)MIN(WINDOW_BYTES, window->size - offset);
        ssize_t count = TEMP_FAILURE_RETRY(pread(window->fd, window->buffer, wanted, (off_t)offset));
        window->start = offset;
        window->length = (size_t)MAX(count, 0);
        if (window->length < wanted) {
            window->error = count < 0 ? errno : ESTALE;
            window->size = offset + window->length;
        }
    }
    return text_after((Text){window->buffer, window->length}, (size_t)(offset - window->start));
}

uint64_t window_line_before(Window *window, uint64_t offset)
{
    for (uint64_t end = offset ? offset - 1 : 0; end;) {
        uint64_t start = end - MIN(end, WINDOW_PIECE);
        Text piece = window_at(window, start);
        const char *newline = memrchr(piece.start, '\n', MIN(piece.length, (size_t)(end - start)));
        if (newline)
            return start + (uint64_t)(newline - piece.start) + 1;
        end = start;
    }
    return 0;
}

uint64_t window_line_after(Window *window, uint64_t offset)
{
    for (Text piece; (piece = window_at(window, offset)).length; offset += piece.length) {
        const char *newline = memchr(piece.start, '\n', piece.length);
        if (newline)
            return offset + (uint64_t)(newline - piece.start) + 1;
    }
    return offset;
}
