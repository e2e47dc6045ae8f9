#include "policy/ini.h"

#include <ctype.h>
#include <ini.h>

enum { LINE_MAX_BYTES = 8192 };

typedef struct {
    Arena *arena;
    Text rest;
    IniEntry current;
    IniEntries *entries;
    const char *problem;
} Reader;

static const char *normal_name(Arena *arena, Text name)
{
    char *normal = text_copy(arena, name);
    for (char *at = normal; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return normal;
}

/* inih cuts a heading at 49 bytes and never reports one without keys, so headings are read here. */
static const char *read_heading(Reader *reader, Text line)
{
    const char *close = memchr(line.start, ']', line.length);
    if (!close)
        return "the section's heading lacks its ']'";
    Text after = text_trim(text_between(close + 1, text_end(line)));
    if (after.length && !is_one_of(after.start[0], ";#"))
        return "text follows the section's heading; put each key on a line of its own";
    const char *heading = text_copy(reader->arena, text_trim(text_between(line.start + 1, close)));
    size_t first_word = strcspn(heading, " \t");
    reader->current.section = normal_name(reader->arena, (Text){heading, first_word});
    reader->current.label = text_trim(text_of(heading + first_word)).start;
    LIST_ADD(reader->arena, reader->entries, reader->current);
    return NULL;
}

static const char *problem_with(Text line, size_t room)
{
    if (memchr(line.start, '\0', line.length) || utf8_valid_length(line) != line.length)
        return "this is not UTF-8 text; save the file as UTF-8";
    if (memchr(line.start, '\r', line.length))
        return "a line ends in a lone carriage return; save the file with LF or CRLF line ends";
    return line.length < room ? NULL : "the line is over 8,191 bytes; repeat the key to continue a list";
}

static char *next_line(char *buffer, int size, void *stream)
{
    Reader *reader = stream;
    if (!reader->rest.length || reader->problem)
        return NULL;
    Text line = text_trim(text_take_line(&reader->rest));
    reader->current.line++;
    reader->problem = problem_with(line, (size_t)size);
    if (!reader->problem && text_starts_with(line, "[")) {
        reader->problem = read_heading(reader, line);
        line.length = 0;
    }
    if (reader->problem)
        return NULL;
    *(char *)mempcpy(buffer, line.start, line.length) = '\0';
    return buffer;
}

static int add_entry(void *user, const char *section, const char *key, const char *value)
{
    (void)section;
    Reader *reader = user;
    if (!reader->current.section) {
        reader->problem = "a key stands before the first section; put a heading such as [limits] above it";
        return 1;
    }
    IniEntry entry = reader->current;
    entry.key = normal_name(reader->arena, text_of(key));
    entry.value = arena_string(reader->arena, value);
    LIST_ADD(reader->arena, reader->entries, entry);
    return 1;
}

bool ini_read(Arena *arena, const char *file, Text text, IniEntries *entries, Error *error)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_max_line = LINE_MAX_BYTES;

    Reader reader = {arena, text_without_bom(text), {.file = file}, entries, NULL};
    if (ini_parse_stream(next_line, &reader, add_entry, &reader) != 0)
        reader.problem = "expected 'key = value', a [section] or a comment";
    return !reader.problem || fail(error, "%s:%u: %s", file, reader.current.line, reader.problem);
}
