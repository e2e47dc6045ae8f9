#include "settings/reader.h"

#include "base/path.h"
#include "base/units.h"
#include "store/view.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_BYTES_MAX (2 * MIB)
#define TOTAL_BYTES_MAX (8 * MIB)

const char *variable_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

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
    const char *value = variable_value(arena_copy(arena, name, strcspn(name, "}")));
    if (equal(name, "XDG_CONFIG_HOME") && (!value || *value != '/'))
        return arena_format(arena, "%s/.config%s", reader->scope->home, rest);
    return value ? arena_format(arena, "%s%s", value, rest) : NULL;
}

Found find_file(const Reader *reader, const char *path)
{
    const SettingsScope *scope = reader->scope;
    const char *here = !path || access(path, F_OK) != 0 ? NULL : *path == '/' ? "/" : path_real(reader->arena, ".");
    Resolved found = here ? view_resolve(&HOST_VIEW, reader->arena, here, path) : (Resolved){0};
    mode_t mode = found.status.st_mode;
    if (!found.is_whole || !(S_ISREG(mode) || S_ISDIR(mode)) || path_within_any(found.path, scope->masked) ||
        path_within(found.path, "/proc"))
        return (Found){0};
    bool is_trusted = !path_within_any(found.path, scope->writable);
    FOR_EACH (link, found.links)
        is_trusted = is_trusted && !path_within_any(*link, scope->writable);
    return (Found){found.path, S_ISDIR(mode), is_trusted};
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
