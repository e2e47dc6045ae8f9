#include "settings/repository.h"

#include "base/path.h"
#include "store/git/index.h"
#include "store/git/layout.h"

enum { FILES_MAX = 1000, FILTERS_MAX = 100, INCLUDE_DEPTH_MAX = 3 };

/* For a view's budget, of which reading takes one for each 8 bytes. */
#define SETTINGS_BUDGET (512 * KIB)
#define ATTRIBUTES_BUDGET (4 * MIB)
#define INDEXES_BUDGET (GIT_INDEX_BYTES_MAX / 4)

const char *filter_of_key(Arena *arena, const char *key)
{
    return matches_one_of("filter.*.clean filter.*.process", key)
               ? text_copy(arena, text_between(strchr(key, '.') + 1, strrchr(key, '.')))
               : NULL;
}

static Text content_of(const View *view, Arena *arena, const char *folder, const char *name)
{
    Text text;
    return view_read(view, arena, view_find(view, arena, folder, name).path, MIB, &text) ? text : text_of("");
}

static void add_settings(const View *view, Arena *arena, const char *folder, const char *name, int depth,
                         Entries *settings)
{
    Entries entries = {0};
    if (depth > INCLUDE_DEPTH_MAX || parse_entries(arena, FORMAT_GIT, content_of(view, arena, folder, name), &entries))
        return;
    FOR_EACH (entry, entries) {
        if (settings->count == ENTRIES_MAX)
            return;
        LIST_ADD(arena, settings, *entry);
        if (entry->value && equal(entry->key.items[0], "include.path") && settings->count < FILES_MAX)
            add_settings(view, arena, folder, entry->value, depth + 1, settings);
    }
}

static void add_filters(Arena *arena, Text attributes, Repository *repository)
{
    SCOPED_ARENA scratch = {0};
    while (attributes.length) {
        StringList words = list_split(&scratch, text_copy(&scratch, text_take_line(&attributes)), " \t\r");
        FOR_EACH (word, words) {
            const char *name = starts_with(*word, "filter=") && *words.items[0] != '#' ? *word + strlen("filter=") : "";
            if (*name && list_contains(repository->defined_filters, name) && !list_contains(repository->filters, name))
                LIST_ADD(arena, &repository->filters, arena_string(arena, name));
        }
    }
}

typedef struct {
    Arena *arena;
    StringList paths;
} AttributeFiles;

static void note_attribute_file(const IndexEntry *entry, void *context)
{
    AttributeFiles *files = context;
    if (ends_with(entry->path, "/.gitattributes") && files->paths.count < FILES_MAX)
        LIST_ADD(files->arena, &files->paths, arena_string(files->arena, entry->path));
}

/* Returns whether it has seen all. */
static bool find_filters(Arena *arena, Repository *repository)
{
    View view = HOST_VIEW;
    view.budget = &(size_t){INDEXES_BUDGET};
    SCOPED_ARENA scratch = {0};
    AttributeFiles files = {&scratch, list_split(&scratch, ".gitattributes", " ")};
    GitIndexes indexes = {0};
    (void)git_read_indexes(&view, &scratch, repository->git_folder, &indexes);
    FOR_EACH (index, indexes)
        (void)git_index_visit(*index, note_attribute_file, &files);
    LIST_ADD(&scratch, &files.paths, path_resolve(&scratch, repository->common_folder, "info/attributes"));
    *view.budget = *view.budget ? ATTRIBUTES_BUDGET : 0;
    FOR_EACH (path, files.paths) {
        SCOPED_ARENA reading = {0};
        add_filters(arena, content_of(&view, &reading, repository->work_tree, *path), repository);
    }
    add_filters(arena, repository->attributes, repository);
    return *view.budget;
}

static bool examine(Arena *arena, void *call, Error *error)
{
    static const char label[] = "ref: refs/heads/";
    Repository *repository = call;
    const char *common = git_common_folder(arena, repository->work_tree);
    View view = HOST_VIEW;
    view.budget = &(size_t){SETTINGS_BUDGET};
    repository->git_folder = git_folder(arena, repository->work_tree);
    repository->common_folder = common ? common : repository->git_folder;
    Text head = text_trim(content_of(&view, arena, repository->git_folder, "HEAD"));
    repository->branch = text_starts_with(head, label) ? text_copy(arena, text_after(head, strlen(label))) : "";
    add_settings(&view, arena, repository->common_folder, "config", 0, &repository->settings);
    add_settings(&view, arena, repository->git_folder, "config.worktree", 0, &repository->settings);
    FOR_EACH (entry, repository->settings) {
        const char *name = filter_of_key(arena, entry->key.items[0]);
        if (name && repository->defined_filters.count < FILTERS_MAX)
            LIST_ADD(arena, &repository->defined_filters, name);
    }
    return (*view.budget && (!repository->defined_filters.count || find_filters(arena, repository))) ||
           fail(error, "the settings or attributes of %s are too large", repository->work_tree);
}

static void code_question(Codec *codec, void *call)
{
    Repository *repository = call;
    code_string(codec, &repository->work_tree);
    code_strings(codec, &repository->defined_filters);
    code_text(codec, &repository->attributes);
}

/* A lie can change only a warning. */
static void code_answer(Codec *codec, void *call)
{
    Repository *repository = call;
    code_string(codec, &repository->git_folder);
    code_string(codec, &repository->common_folder);
    code_require(codec, *repository->git_folder == '/' && *repository->common_folder == '/');
    code_string(codec, &repository->branch);
    code_entries(codec, &repository->settings);
    code_strings(codec, &repository->filters);
    code_require(codec, repository->filters.count <= ENTRIES_MAX);
}
FILES_JOB(EXAMINE, Repository, examine, code_question, code_answer);

bool examine_repository(Arena *arena, Files *files, StringList folders, Repository *repository, Error *error)
{
    FilesStart start = {{folders, .sees_names = true}, repository->work_tree};
    return (files->is_running || files_start(files, start, error)) &&
           files_call(files, EXAMINE, arena, repository, error);
}
