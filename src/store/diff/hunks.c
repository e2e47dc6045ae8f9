#include "store/diff/hunks.h"

#include <inttypes.h>
#include <sys/param.h>

/* A hunk's heading gives its length, so its edits are collected first. Past EDITS_MAX the last one takes in the rest.
 */
enum { CONTEXT = 3, EDITS_MAX = 100000 };

typedef struct {
    Arena *arena;
    Window *files;
    Text heading;
    PatchOutput *output;
    LIST_OF(Edit) edits;
    bool has_written;
} Hunks;

static void write_lines(PatchOutput *output, const char *sign, Window *file, uint64_t start, uint64_t end)
{
    bool is_line_start = true;
    for (Text piece; start < end && !output->error && (piece = window_at(file, start)).length; start += piece.length) {
        piece.length = (size_t)MIN(piece.length, end - start);
        const char *newline = memchr(piece.start, '\n', piece.length);
        piece = newline ? text_between(piece.start, newline + 1) : piece;
        if (is_line_start)
            output_add(output, (Text){sign, 1});
        output_add(output, piece);
        is_line_start = newline;
    }
    if (!is_line_start)
        output_add(output, text_of("\n\\ No newline at end of file\n"));
}

static void write_hunk(Hunks *hunks)
{
    SCOPED_ARENA arena = {0};
    Window *old = &hunks->files[OLD_FILE];
    const Edit *first = hunks->edits.items;
    const Edit *last = first + hunks->edits.count - 1;
    uint64_t start = first->start[OLD_FILE].offset;
    uint64_t end = last->end[OLD_FILE].offset;
    uint64_t before = 0;
    uint64_t after = 0;
    for (; before < CONTEXT && start; before++)
        start = window_line_before(old, start);
    for (; after < CONTEXT && end < old->size; after++)
        end = window_line_after(old, end);

    Builder heading = {.arena = &arena};
    builder_add(&heading, hunks->has_written ? text_of("") : hunks->heading);
    builder_add_string(&heading, "@@");
    for (int file = OLD_FILE; file <= NEW_FILE; file++) {
        uint64_t count = before + last->end[file].line - first->start[file].line + after;
        builder_format(&heading, " %c%" PRIu64 ",%" PRIu64, "-+"[file],
                       first -> start[file].line - before + (count > 0), count);
    }
    builder_add_string(&heading, " @@\n");
    output_add(hunks->output, builder_text(&heading));
    FOR_EACH (edit, hunks->edits) {
        write_lines(hunks->output, " ", old, start, edit->start[OLD_FILE].offset);
        write_lines(hunks->output, "-", old, edit->start[OLD_FILE].offset, edit->end[OLD_FILE].offset);
        write_lines(hunks->output, "+", &hunks->files[NEW_FILE], edit->start[NEW_FILE].offset,
                    edit->end[NEW_FILE].offset);
        start = edit->end[OLD_FILE].offset;
    }
    write_lines(hunks->output, " ", old, start, end);
    hunks->edits.count = 0;
    hunks->has_written = true;
}

static void add_edit(const Edit *edit, void *context)
{
    Hunks *hunks = context;
    Edit *last = hunks->edits.count ? &hunks->edits.items[hunks->edits.count - 1] : NULL;
    uint64_t between = last ? edit->start[OLD_FILE].line - last->end[OLD_FILE].line : 0;
    bool is_near = between <= 2 * CONTEXT;
    if (!is_near)
        write_hunk(hunks);
    if (last && is_near && (!between || hunks->edits.count == EDITS_MAX))
        memcpy(last->end, edit->end, sizeof edit->end);
    else
        LIST_ADD(hunks->arena, &hunks->edits, *edit);
}

bool write_hunks(EditFinder *finder, Window files[2], Text heading, PatchOutput *output)
{
    SCOPED_ARENA arena = {0};
    Hunks hunks = {&arena, files, heading, output};
    find_edits(finder, files, add_edit, &hunks);
    if (hunks.edits.count)
        write_hunk(&hunks);
    return hunks.has_written;
}
