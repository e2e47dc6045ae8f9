/* What a session's drivers send back: the state that bash has saved, or the reply to a cell. */
#include "fuzz.h"

#include "base/channel.h"
#include "base/fd.h"
#include "session/live/cell.h"
#include "session/live/shell.h"

static void read_shell(Arena *arena, Text saved)
{
    ShellState first = shell_of_environment(arena, list_split(arena, "PWD=/work A=1 B=$\"", " "));
    ShellState after;
    ShellState merged;
    if (!shell_read(arena, saved, &after))
        return;
    /* A name goes into a script unquoted. */
    FOR_EACH (entry, after.entries)
        REQUIRE(entry->script && !strpbrk(entry->name + 1, " \t\n$;&|<>()'\"`\\"));
    ShellState changes = shell_changes(arena, &first, &after, (StringList){0});
    REQUIRE(shell_with_changes(arena, &first, &changes, &merged) && equal(merged.folder, "/work"));
    FOR_EACH (entry, after.entries)
        REQUIRE(shell_entry(&merged, entry->name));
    REQUIRE(shell_restoring(arena, &first, &merged, (StringList){0}));
}

/* The reply comes in two parts. */
static void read_cell(Arena *arena, Text reply)
{
    size_t cut = take_choice(&reply, reply.length + !reply.length);
    Outcome outcome = {arena};
    Cell cell = {.is_running = true};
    SCOPED_FD driver = -1;
    REQUIRE(channel_pair(&cell.driver, &driver) && write_all(driver, (Text){reply.start, cut}));
    cell_drain(&cell, &outcome);
    REQUIRE(write_all(driver, text_after(reply, cut)));
    cell_drain(&cell, &outcome);
    CellEnd end = cell.has_reply ? cell_take_reply(&cell, &outcome) : (CellEnd){0};
    REQUIRE(end.status >= 0 && end.status < 256 && (!end.folder || *end.folder == '/'));
    FOR_EACH (image, outcome.session.images)
        REQUIRE(starts_with(image->type, "image/") && !strchr(image->type, ' ') && is_utf8(image->base64));
    cell_close(&cell);
}

void fuzz(Arena *arena, Text input)
{
    bool is_cell = take_choice(&input, 2);
    (is_cell ? read_cell : read_shell)(arena, input);
}
