#include "mcp/digest.h"

#include "audit/record/folders.h"

#include <sys/param.h>

/* The rest of 16 KiB is for the sentence that comes before a refusal's text. */
enum { DIGEST_BYTES = 15 * 1024, LIST_BYTES = 1536, FOLDERS_BYTES = 3072, STRING_BYTES = 400 };
enum { LISTED_FILES_MAX = 100, LINE_BYTES = 200 };

/* A run has stdout, a task or a job has output, and a file has data. A cell has a value besides. */
static const char *const OUTPUT_KEYS[] = {"stdout", "output", "data", "value", "stderr"};

typedef struct {
    Arena *arena;
    const json_t *structured;
    json_t *shown;
    StringList cuts;
} Digest;

static Text line_of(Arena *arena, const json_t *object)
{
    return text_trim(json_line(arena, object, NULL));
}

static size_t spelled_size(json_t *value)
{
    SCOPED_ARENA arena = {0};
    json_auto_t *holder = pack("{sO}", "", value);
    return line_of(&arena, holder).length;
}

static Text text_in(const json_t *string)
{
    return (Text){json_string_value(string), json_string_length(string)};
}

/* The start and the end, in whole lines where lines are short. `missing` bytes were cut from the middle earlier. */
static json_t *both_ends(Text text, size_t kept, size_t missing)
{
    SCOPED_ARENA arena = {0};
    Text head = utf8_prefix(text, kept / 2);
    Text tail = text_after(text, utf8_prefix(text, text.length - kept / 2).length);
    const char *newline = memrchr(head.start, '\n', head.length);
    if (newline && text_end(head) - newline < LINE_BYTES)
        head = text_between(head.start, newline + 1);
    newline = memchr(tail.start, '\n', MIN(tail.length / 2, LINE_BYTES));
    if (newline)
        tail = text_between(newline + 1, text_end(tail));
    Builder ends = {.arena = &arena};
    builder_add(&ends, head);
    builder_format(&ends, "[... %zu bytes cut ...]\n", text.length - head.length - tail.length + missing);
    builder_add(&ends, tail);
    return json_of_text(builder_text(&ends));
}

/* JSON can spell one byte with six, so it may take several tries. */
static json_t *string_within(json_t *string, size_t room, size_t missing)
{
    size_t kept = MIN(json_string_length(string), room);
    json_t *shown = json_string_length(string) > room ? both_ends(text_in(string), kept, missing) : json_incref(string);
    while (kept && spelled_size(shown) > room) {
        kept = kept * 7 / 8;
        json_decref(shown);
        shown = both_ends(text_in(string), kept, missing);
    }
    return shown;
}

/* A copy in which no string is long. Records nest only a few levels. */
static json_t *with_short_strings(json_t *value)
{
    if (json_is_string(value))
        return string_within(value, STRING_BYTES, 0);
    if (!json_is_object(value))
        return json_incref(value);
    json_t *copy = json_object();
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        put(copy, key, with_short_strings(member));
    return copy;
}

static json_t *first_items(Digest *digest, const char *key, const json_t *list)
{
    size_t room = equal(key, "files_by_folder") ? FOLDERS_BYTES : LIST_BYTES;
    json_t *kept = json_array();
    for (size_t used = 0; json_array_size(kept) < json_array_size(list);) {
        json_auto_t *item = with_short_strings(json_array_get(list, json_array_size(kept)));
        used += spelled_size(item);
        if (used > room && json_array_size(kept))
            break;
        append(kept, json_incref(item));
    }
    if (json_array_size(kept) < json_array_size(list))
        LIST_ADD(digest->arena, &digest->cuts,
                 arena_format(digest->arena, "%s has the first %zu of %zu", key, json_array_size(kept),
                              json_array_size(list)));
    return kept;
}

/* A run lists objects under `files`, and a task lists paths under a key for each kind of change. */
static const char *const FILE_KEYS[] = {"files", "files_created", "files_modified", "files_deleted"};

static ChangedPaths changed_paths(const Digest *digest)
{
    ChangedPaths paths = {0};
    for (size_t key = 0; key < COUNT_OF(FILE_KEYS); key++) {
        const json_t *files = json_object_get(digest->structured, FILE_KEYS[key]);
        for (size_t index = 0; index < json_array_size(files); index++) {
            const json_t *file = json_array_get(files, index);
            LIST_ADD(digest->arena, &paths,
                     json_is_string(file) ? (ChangedPath){json_string_value(file), strchr(FILE_KEYS[key], '_') + 1}
                                          : (ChangedPath){string_in(file, "path"), string_in(file, "change")});
        }
    }
    return paths;
}

static void count_files(Digest *digest, ChangedPaths paths)
{
    size_t size = 0;
    for (size_t key = 0; key < COUNT_OF(FILE_KEYS); key++)
        if (json_object_get(digest->shown, FILE_KEYS[key]))
            size += spelled_size(json_object_get(digest->shown, FILE_KEYS[key]));
    /* A record that could not list all its files has counted them itself. */
    bool is_counted = json_object_get(digest->shown, "files_by_folder");
    if (!is_counted && size <= LIST_BYTES)
        return;
    if (!is_counted)
        put(digest->shown, "files_by_folder", count_by_folder(paths));
    for (size_t key = 0; key < COUNT_OF(FILE_KEYS); key++)
        json_object_del(digest->shown, FILE_KEYS[key]);
    LIST_ADD(digest->arena, &digest->cuts, "the changed files are counted by folder");
}

static void shorten_lists(Digest *digest)
{
    json_auto_t *whole = digest->shown;
    const char *key = NULL;
    json_t *member = NULL;
    digest->shown = json_object();
    json_object_foreach (whole, key, member)
        put(digest->shown, key, json_is_array(member) ? first_items(digest, key, member) : with_short_strings(member));
}

/* What the outputs after that one need, if each gets an even share of `room` at most. */
static size_t room_for_later(const Digest *digest, size_t index, size_t room)
{
    size_t sizes[COUNT_OF(OUTPUT_KEYS)];
    size_t count = 0;
    size_t needed = 0;
    while (++index < COUNT_OF(OUTPUT_KEYS))
        if (json_object_get(digest->structured, OUTPUT_KEYS[index]))
            sizes[count++] = spelled_size(json_object_get(digest->structured, OUTPUT_KEYS[index]));
    for (size_t later = 0; later < count; later++)
        needed += MIN(sizes[later], room / (count + 1));
    return needed;
}

static const char *way_to_the_rest(const char *key)
{
    return equal(key, "data") ? "call again with first_line and lines"
                              : "write it to a file and read parts of that with grep or sed";
}

/* The outputs share what room is left, and a short one leaves its part to the others. */
static void add_output(Digest *digest)
{
    enum { NOTE_BYTES = 600 };
    size_t used = line_of(digest->arena, digest->shown).length + NOTE_BYTES;
    size_t left = DIGEST_BYTES - MIN(used, (size_t)DIGEST_BYTES - LIST_BYTES);
    for (size_t index = 0; index < COUNT_OF(OUTPUT_KEYS); index++) {
        const char *key = OUTPUT_KEYS[index];
        json_t *whole = json_object_get(digest->structured, key);
        if (!whole)
            continue;
        const json_t *missing =
            json_object_get(json_object_get(digest->structured, "omitted"),
                            arena_format(digest->arena, "%s_bytes", equal(key, "output") ? "stdout" : key));
        json_t *shown =
            string_within(whole, left - room_for_later(digest, index, left), (size_t)json_integer_value(missing));
        left -= MIN(left, spelled_size(shown));
        put(digest->shown, key, shown);
        if (shown == whole)
            continue;
        put(digest->shown, "truncated", json_true());
        LIST_ADD(digest->arena, &digest->cuts,
                 arena_format(digest->arena, "%s has only its start and its end: for the rest, %s", key,
                              way_to_the_rest(key)));
    }
}

Text digest_of(Arena *arena, json_t *structured)
{
    Digest digest = {arena, structured};
    ChangedPaths paths = changed_paths(&digest);
    Text whole = line_of(arena, structured);
    if (whole.length <= DIGEST_BYTES && paths.count <= LISTED_FILES_MAX)
        return whole;
    digest.shown = memory_or_exit(json_copy(structured));
    for (size_t index = 0; index < COUNT_OF(OUTPUT_KEYS); index++)
        if (json_object_get(structured, OUTPUT_KEYS[index]))
            put_string(digest.shown, OUTPUT_KEYS[index], "");
    count_files(&digest, paths);
    shorten_lists(&digest);
    add_output(&digest);
    put_string(digest.shown, "cut", digest.cuts.count ? list_join(arena, digest.cuts, "; ") : "long strings");
    Text line = line_of(arena, digest.shown);
    json_decref(digest.shown);
    return line;
}
