#include "store/diff/output.h"

#include "base/fd.h"
#include "base/secrets.h"
#include "store/files.h"

#include <errno.h>
#include <unistd.h>

enum { FLUSH_BYTES = 256 * 1024 };

static Text disarmed(Arena *arena, Text text)
{
    Builder shown = {.arena = arena};
    while (text.length) {
        const char *start = text.start;
        Text line = text_take_line(&text);
        char *copy = text_copy(arena, line);
        for (char *nul = copy; (nul = memchr(nul, '\0', (size_t)(copy + line.length - nul)));)
            *nul = '?';
        disarm_controls(copy);
        builder_format(&shown, "%s%s", copy, text.start > start + line.length ? "\n" : "");
    }
    return builder_text(&shown);
}

static void flush(PatchOutput *output, bool is_last)
{
    SCOPED_ARENA arena = {0};
    Text ready = queue_content(&output->pending);
    ready.length -= is_last ? 0 : secrets_unfinished(ready);
    Text shown = secrets_blank(&arena, ready);
    output->has_blanked = output->has_blanked || shown.start != ready.start;
    if (!output->error &&
        !(output->fd < 0 ? files_print(shown)
                         : write_all(output->fd, isatty(output->fd) ? disarmed(&arena, shown) : shown)))
        output->error = errno;
    queue_drop(&output->pending, ready.length);
}

void output_add(PatchOutput *output, Text bytes)
{
    queue_add(&output->pending, bytes);
    if (output->pending.length >= FLUSH_BYTES)
        flush(output, false);
}

bool output_finish(PatchOutput *output)
{
    flush(output, true);
    queue_free(&output->pending);
    errno = output->error;
    return !output->error;
}
