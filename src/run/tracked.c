#include "run/tracked.h"

#include "base/path.h"
#include "git/index.h"
#include "run/mask_memory.h"

#include <limits.h>

#define FILE_BYTES_MAX (16 * MIB)

enum { ENTRIES_MAX = 20000 };

typedef struct {
    Arena *arena;
    const char *wanted;
    LIST_OF(IndexEntry) entries;
    LIST_OF(Text) nameless; /* a split index keeps the newer ids of shared entries without their paths */
} Search;

static void note_entry(const IndexEntry *entry, void *context)
{
    Search *search = context;
    if (!*entry->path && search->nameless.count < ENTRIES_MAX)
        LIST_ADD(search->arena, &search->nameless, entry->object_id);
    else if (path_within(entry->path, search->wanted) && search->entries.count < ENTRIES_MAX &&
             strnlen(entry->path, PATH_MAX) < PATH_MAX)
        LIST_ADD(search->arena, &search->entries,
                 (IndexEntry){arena_string(search->arena, entry->path), .object_id = entry->object_id});
}

/* With core.autocrlf, git stores other line ends than the file has. */
static Text without_returns(Arena *arena, Text content)
{
    Builder plain = {.arena = arena};
    for (; content.length; content = text_after(content, 1))
        if (!text_starts_with(content, "\r\n"))
            builder_add_char(&plain, *content.start);
    return builder_text(&plain);
}

static bool git_has(const Search *search, const IndexEntry *entry, Text content)
{
    if (git_id_is_of(entry->object_id, content))
        return true;
    FOR_EACH (id, search->nameless)
        if (git_id_is_of(*id, content))
            return true;
    return false;
}

static const GitIndexes *indexes_of(Tracker *tracker, const char *work_tree)
{
    GitIndexes *indexes = map_get(&tracker->indexes, work_tree);
    if (indexes)
        return indexes;
    indexes = NEW(tracker->cache, GitIndexes);
    if (!git_read_indexes(&HOST_VIEW, tracker->cache, git_folder(tracker->cache, work_tree), indexes))
        indexes->count = 0;
    map_put(tracker->cache, &tracker->indexes, work_tree, indexes);
    return indexes;
}

Tracked find_tracked(Tracker *tracker, const char *work_tree, const char *path)
{
    SCOPED_ARENA arena = {0};
    Search search = {&arena, path_below(path, work_tree)};
    Tracked tracked = {0};
    const GitIndexes *indexes = indexes_of(tracker, work_tree);
    FOR_EACH (index, *indexes)
        git_index_visit(*index, note_entry, &search);
    FOR_EACH (entry, search.entries) {
        SCOPED_ARENA reading = {0};
        Text content;
        const char *file = path_resolve(tracker->arena, work_tree, entry->path);
        if (!path_within(file, path) || !view_read(&HOST_VIEW, &reading, file, FILE_BYTES_MAX, &content))
            continue;
        if (git_has(&search, entry, content) || git_has(&search, entry, without_returns(&reading, content)) ||
            recall_content(tracker->state, file, content))
            LIST_ADD(tracker->arena, &tracked.known, file);
        else
            tracked.changed = file;
    }
    return tracked;
}
