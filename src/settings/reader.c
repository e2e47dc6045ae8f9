#include "settings/reader.h"

#include "base/path.h"
#include "base/process.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_BYTES_MAX (2 * MIB)
#define TOTAL_BYTES_MAX (8 * MIB)
#define BUDGET (32 * MIB)

const char *expand_path(const Reader *reader, const char *spelling)
{
    Arena *arena = reader->arena;
    const char *rest = strchrnul(spelling, '/');
    const char *first = text_copy(arena, text_between(spelling, rest));
    if (is_word_in(first, "~ $HOME ${HOME}"))
        return arena_format(arena, "%s%s", reader->scope->home, rest);
    if (*first != '$')
        return spelling;
    const char *name = first + strspn(first, "${");
    const char *value = nonempty_variable(arena_copy(arena, name, strcspn(name, "}")));
    if (equal(name, "XDG_CONFIG_HOME") && (!value || *value != '/'))
        return arena_format(arena, "%s/.config%s", reader->scope->home, rest);
    return value ? arena_format(arena, "%s%s", value, rest) : NULL;
}

bool reader_spend(Reader *reader, size_t cost, const char *cause)
{
    reader->spent += cost < BUDGET - reader->spent ? cost : BUDGET - reader->spent;
    if (reader->spent == BUDGET && !reader->has_failed)
        reader->has_failed = !fail(&reader->error, "there are too many files or links to look at, up to %.200s", cause);
    return !reader->has_failed;
}

Resolved reader_resolve(Reader *reader, const char *folder, const char *path)
{
    View view = HOST_VIEW;
    size_t left = BUDGET - reader->spent;
    view.budget = &left;
    Resolved found = view_resolve(&view, reader->arena, folder, path);
    return reader_spend(reader, BUDGET - reader->spent - left, path) ? found : (Resolved){"/"};
}

static Resolved resolve(Reader *reader, const char *path)
{
    const char *here = *path == '/' ? "/" : path_real(reader->arena, ".");
    return here ? reader_resolve(reader, here, path) : (Resolved){"/"};
}

bool has_writable_link(const SettingsScope *scope, const Resolved *found)
{
    FOR_EACH (link, found->links)
        if (path_within_any(*link, scope->writable))
            return true;
    return false;
}

static Found as_found(const SettingsScope *scope, const Resolved *found)
{
    mode_t mode = found->status.st_mode;
    if (!found->is_whole || !(S_ISREG(mode) || S_ISDIR(mode)) || path_within_any(found->path, scope->masked) ||
        path_within(found->path, "/proc"))
        return (Found){0};
    return (Found){found->path, S_ISDIR(mode),
                   !path_within_any(found->path, scope->writable) && !has_writable_link(scope, found)};
}

/* Most settings files do not exist, and one call tells. */
static bool is_named(const char *path)
{
    return path && faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

Found find_file(Reader *reader, const char *path)
{
    Resolved found = is_named(path) ? resolve(reader, path) : (Resolved){0};
    return as_found(reader->scope, &found);
}

Found find_shown_file(Reader *reader, const char *path, bool is_planted, const char *programs)
{
    const SettingsScope *scope = reader->scope;
    if (!path || (!is_planted && !is_named(path)))
        return (Found){0};
    Resolved found = resolve(reader, path);
    if (!(is_planted || has_writable_link(scope, &found)) || path_within_any(found.path, scope->writable) ||
        mount_shows_host(mount_around(scope->mounts, found.path, true)))
        return as_found(scope, &found);
    note_source(reader, (Source){SOURCE_PLANTED, programs, path, "a payload could have chosen that file"});
    return (Found){0};
}

bool read_text(Reader *reader, Found file, const char *programs, Text *text)
{
    if (!file.path || file.is_folder)
        return false;
    bool has_room = reader->bytes_read < TOTAL_BYTES_MAX;
    if (has_room && view_read(&HOST_VIEW, reader->arena, file.path, FILE_BYTES_MAX, text)) {
        reader->bytes_read += text->length;
        return true;
    }
    const char *cause = !has_room        ? "your settings are over 8 MiB in all"
                        : errno == EFBIG ? "it is over 2 MiB"
                                         : arena_format(reader->arena, "it cannot be read (%m)");
    note_source(reader, (Source){SOURCE_UNREAD, programs, file.path, cause});
    return false;
}

typedef struct {
    Format format;
    Text text;
    Entries entries;
    unsigned bad_line;
} Parsing;

static void code_text_to_parse(Codec *codec, void *call)
{
    Parsing *parsing = call;
    CODE_ENUM(codec, parsing->format, FORMAT_PEM);
    code_text(codec, &parsing->text);
}

static void code_entry(Codec *codec, Entry *entry)
{
    code_strings(codec, &entry->key);
    code_require(codec, entry->key.count && entry->key.count <= KEY_PARTS_MAX);
    code_optional_string(codec, &entry->value);
    code_bool(codec, &entry->is_bare);
}

void code_entries(Codec *codec, Entries *entries)
{
    CODE_LIST(codec, *entries, code_entry);
    code_require(codec, entries->count <= ENTRIES_MAX);
}

static void code_parsed(Codec *codec, void *call)
{
    Parsing *parsing = call;
    code_entries(codec, &parsing->entries);
    CODE_INTEGER(codec, parsing->bad_line);
}

static bool parse(Arena *arena, void *call, Error *error)
{
    Parsing *parsing = call;
    (void)error;
    parsing->bad_line = parse_entries(arena, parsing->format, parsing->text, &parsing->entries);
    return true;
}
FILES_JOB(PARSE, Parsing, parse, code_text_to_parse, code_parsed);

/* The role is given the text, and can open no file. */
static bool parse_confined(Reader *reader, Parsing *parsing)
{
    reader->has_failed =
        reader->has_failed ||
        (!reader->parser.is_running && !files_start(&reader->parser, (FilesStart){0}, &reader->error)) ||
        !files_call(&reader->parser, PARSE, reader->arena, parsing, &reader->error);
    return !reader->has_failed;
}

static const char *why_unread(Arena *arena, const Parsing *parsing)
{
    if (memchr(parsing->text.start, '\0', parsing->text.length))
        return "it is not UTF-8 text";
    return parsing->format == FORMAT_GIT ? "it is not in git's syntax"
                                         : arena_format(arena, "its line %u is not understood", parsing->bad_line);
}

bool read_entries(Reader *reader, Found file, Format format, const char *programs, Entries *entries)
{
    Parsing parsing = {format};
    if (!read_text(reader, file, programs, &parsing.text) ||
        !(file.is_trusted ? parse(reader->arena, &parsing, NULL) : parse_confined(reader, &parsing)))
        return false;
    if (parsing.bad_line) {
        note_source(reader, (Source){SOURCE_UNREAD, programs, file.path, why_unread(reader->arena, &parsing)});
        return false;
    }
    *entries = parsing.entries;
    return true;
}

bool matches_one_of(const char *patterns, const char *key)
{
    SCOPED_ARENA arena = {0};
    for (const char *at = patterns; at && *at; at += *at == ' ') {
        Text pattern = {at, strcspn(at, " ")};
        if ((*at == *key || *at == '*') && glob_matches(text_copy(&arena, pattern), key))
            return true;
        at += pattern.length;
    }
    return false;
}

void note_source(Reader *reader, Source source)
{
    LIST_ADD(reader->arena, &reader->settings.sources, source);
}

void carry_variable(Reader *reader, const char *name, const char *value)
{
    LIST_ADD(reader->arena, &reader->settings.variables, arena_format(reader->arena, "%s=%s", name, value));
}

const char *carry_file(Reader *reader, CarriedFile file)
{
    LIST_ADD(reader->arena, &reader->settings.files, file);
    return path_resolve(reader->arena, reader->scope->folder, file.name);
}

bool reader_close(Reader *reader, Error *error)
{
    files_stop(&reader->parser);
    if (reader->has_failed)
        *error = reader->error;
    return !reader->has_failed;
}
