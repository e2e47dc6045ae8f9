#include "plan/tracked.h"

#include "base/path.h"
#include "plan/mask_memory.h"
#include "store/git/index.h"
#include "store/git/layout.h"

#include <limits.h>

#define FILE_BYTES_MAX (16 * MIB)
#define BYTES_READ_MAX (1024 * MIB)
#define ENTRY_COST (64 * KIB)

/* An index is kept in memory and a file is hashed, which both cost more than a search. */
enum { ENTRIES_MAX = 20000, READING_WEIGHT = 4 };

/* In the role. */
typedef struct {
    Arena *arena;
    Map indexes;       /* by work tree */
    size_t bytes_read; /* or searched; past a limit nothing more counts as tracked */
} Reader;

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

static bool may_read(Reader *reader, size_t bytes)
{
    reader->bytes_read += bytes;
    return reader->bytes_read <= BYTES_READ_MAX;
}

static const GitIndexes *indexes_of(Reader *reader, const char *work_tree)
{
    GitIndexes *indexes = map_get(&reader->indexes, work_tree);
    if (indexes)
        return indexes;
    indexes = NEW(reader->arena, GitIndexes);
    if (!may_read(reader, 0) ||
        !git_read_indexes(&HOST_VIEW, reader->arena, git_folder(reader->arena, work_tree), indexes))
        reader->bytes_read = BYTES_READ_MAX + 1;
    FOR_EACH (index, *indexes)
        reader->bytes_read += READING_WEIGHT * index->length;
    map_put(reader->arena, &reader->indexes, work_tree, indexes);
    return indexes;
}

static Tracked read_tracked(Reader *reader, const char *state, const char *work_tree, const char *path)
{
    SCOPED_ARENA arena = {0};
    Search search = {&arena, path_below(path, work_tree)};
    Tracked tracked = {0};
    const GitIndexes *indexes = indexes_of(reader, work_tree);
    FOR_EACH (index, *indexes)
        if (!may_read(reader, index->length) || !git_index_visit(*index, note_entry, &search))
            return tracked;
    FOR_EACH (entry, search.entries) {
        SCOPED_ARENA reading = {0};
        Text content;
        if (!may_read(reader, ENTRY_COST))
            break;
        const char *file = path_resolve(reader->arena, work_tree, entry->path);
        if (!path_within(file, path) || list_contains(tracked.known, file) ||
            !view_read(&HOST_VIEW, &reading, file, FILE_BYTES_MAX, &content))
            continue;
        reader->bytes_read += READING_WEIGHT * content.length;
        if (git_has(&reading, &search, entry, content) ||
            git_has(&reading, &search, entry, without_returns(&reading, content)) ||
            recall_content(state, file, content))
            LIST_ADD(reader->arena, &tracked.known, file);
        else
            tracked.changed = file;
    }
    return tracked;
}

typedef struct {
    const char *path;
    const char *work_tree;
    const char *state;
    Tracked tracked;
} Question;

static void code_question(Codec *codec, void *call)
{
    Question *question = call;
    code_string(codec, &question->path);
    code_string(codec, &question->work_tree);
    code_optional_string(codec, &question->state);
}

/* A lie can lift only the mask that was asked about. */
static void code_tracked(Codec *codec, void *call)
{
    Question *question = call;
    code_paths_within(codec, &question->tracked.known, question->path ? question->path : "/");
    code_optional_string(codec, &question->tracked.changed);
}

static bool serve_tracked(Arena *arena, void *call, Error *error)
{
    static Reader reader;
    Question *question = call;
    (void)error;
    reader.arena = arena;
    question->tracked = read_tracked(&reader, question->state, question->work_tree, question->path);
    return true;
}
FILES_JOB(TRACKED, Question, serve_tracked, code_question, code_tracked);

Tracked find_tracked(Tracker *tracker, const char *work_tree, const char *path)
{
    Question question = {path, work_tree, tracker->state};
    FilesStart start = {{list_from(tracker->folders, 0), .sees_names = true}, work_tree};
    if (tracker->state && !tracker->files.is_running)
        LIST_ADD(tracker->arena, &start.reach.readable, path_resolve(tracker->arena, tracker->state, MASK_MEMORY));
    tracker->has_failed = tracker->has_failed ||
                          (!tracker->files.is_running && !files_start(&tracker->files, start, &tracker->error)) ||
                          !files_call(&tracker->files, TRACKED, tracker->arena, &question, &tracker->error);
    return question.tracked;
}
