#include "plan/tracked.h"

#include "base/path.h"
#include "plan/mask_memory.h"
#include "store/git/index.h"

#include <limits.h>

#define FILE_BYTES_MAX (16 * MIB)
#define BYTES_READ_MAX (1024 * MIB)
#define ENTRY_COST (64 * KIB)

/* An index is kept in memory and a file is hashed, which both cost more than a search. */
enum { ENTRIES_MAX = 20000, READING_WEIGHT = 4 };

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

static bool is_same_id(Text first, Text second)
{
    return first.length == second.length && memcmp(first.start, second.start, first.length) == 0;
}

static bool git_has(Arena *arena, const Search *search, const IndexEntry *entry, Text content)
{
    Text id = git_id_of(arena, content, entry->object_id.length);
    FOR_EACH (other, search->nameless)
        if (is_same_id(id, *other))
            return true;
    return is_same_id(id, entry->object_id);
}

static bool may_read(Tracker *tracker, size_t bytes)
{
    tracker->bytes_read += bytes;
    return tracker->bytes_read <= BYTES_READ_MAX;
}

static const GitIndexes *indexes_of(Tracker *tracker, const char *work_tree)
{
    GitIndexes *indexes = map_get(&tracker->indexes, work_tree);
    if (indexes)
        return indexes;
    indexes = NEW(tracker->cache, GitIndexes);
    if (!may_read(tracker, 0) ||
        !git_read_indexes(&HOST_VIEW, tracker->cache, git_folder(tracker->cache, work_tree), indexes))
        tracker->bytes_read = BYTES_READ_MAX + 1;
    FOR_EACH (index, *indexes)
        tracker->bytes_read += READING_WEIGHT * index->length;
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
        if (!may_read(tracker, index->length) || !git_index_visit(*index, note_entry, &search))
            return tracked;
    FOR_EACH (entry, search.entries) {
        SCOPED_ARENA reading = {0};
        Text content;
        if (!may_read(tracker, ENTRY_COST))
            break;
        const char *file = path_resolve(tracker->arena, work_tree, entry->path);
        if (!path_within(file, path) || list_contains(tracked.known, file) ||
            !view_read(&HOST_VIEW, &reading, file, FILE_BYTES_MAX, &content))
            continue;
        tracker->bytes_read += READING_WEIGHT * content.length;
        if (git_has(&reading, &search, entry, content) ||
            git_has(&reading, &search, entry, without_returns(&reading, content)) ||
            recall_content(tracker->state, file, content))
            LIST_ADD(tracker->arena, &tracked.known, file);
        else
            tracked.changed = file;
    }
    return tracked;
}
