#include "check/complaints.h"

#include <sys/param.h>

/* A traceback names the call that failed this close to its message. */
enum { NEARBY_LINES = 3, LINE_BYTES_MAX = 2000 };

static const char *const FAILURES[] = {"no such",    "nosuch",    "not found", "notfound", "not exist",
                                       "n't exist",  "enoent",    "cannot ",   "can't ",   "could not ",
                                       "couldn't ",  "unable to", "failed to", "missing",  "no rule",
                                       "not appear", "not a ",    "denied",    "eacces",   NULL};
static const char *const READ_ONLY[] = {"read-only file", "readonly", "erofs", NULL};
static const char *const MISSING_CALL[] = {"function not implemented", "enosys", NULL};
static const char *const UNSUPPORTED[] = {"operation not supported", "family not supported", "eafnosupport", NULL};
/* In the message itself. */
static const char *const WRITE_VERBS[] = {"create", "writ", "touch", "mkdir", "output",
                                          "remove", "save", "tee:",  "bind",  NULL};
/* In the source line or the stack that comes with it. */
static const char *const WRITE_CALLS[] = {"'w",       "\"w",  "'a'",  "\"a\"",      "write",        "mkdir",
                                          "makedirs", "save", ".to_", "appendfile", "outputstream", NULL};
static const char *const QUOTES[][2] = {{"'", "'"}, {"\"", "\""}, {"‘", "’"}, {"`", "'"}, {"`", "`"}};

typedef struct {
    Arena *arena;
    const char *code;
    Complaints found;
} Finder;

static bool has_any(const char *string, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strcasestr(string, *phrases))
            return true;
    return false;
}

/* The words of a path, such as "output", say nothing of what was done with it. */
static const char *without(Arena *arena, const char *line, const char *path)
{
    const char *place = strstr(line, path);
    return place ? arena_format(arena, "%.*s%s", (int)(place - line), line, place + strlen(path)) : line;
}

/* Whether the line of code that spells the path at `place` writes to it. */
static bool is_written_at(const Finder *finder, const char *place, const char *path)
{
    const char *before = place;
    while (before > finder->code && is_one_of(before[-1], " \t'\"|"))
        before--;
    const char *newline = memrchr(finder->code, '\n', (size_t)(place - finder->code));
    const char *line = text_copy(finder->arena, text_between(newline ? newline : finder->code, strchrnul(place, '\n')));
    return (before > finder->code && before[-1] == '>') ||
           (strchr(line, '(') && has_any(without(finder->arena, line, path), WRITE_CALLS));
}

static void add_path(Finder *finder, Text word, const char *line, PathUse use)
{
    word = text_starts_with(word, "file://") ? text_after(word, strlen("file://")) : word;
    if (!word.length || word.length > COMPLAINT_PATH_BYTES_MAX || finder->found.paths.count == COMPLAINTS_MAX)
        return;
    const char *path = text_copy(finder->arena, word);
    FOR_EACH (known, finder->found.paths)
        if (equal(known->path, path))
            return;
    const char *message = without(finder->arena, line, path);
    const char *place = strstr(finder->code, path);
    if (use == USE_READ && (has_any(message, WRITE_VERBS) || (place && is_written_at(finder, place, path))))
        use = USE_WRITE;
    if (use == USE_READ && !place && glob_matches("* [0-9]*: : *", message))
        use = USE_UNKNOWN;
    LIST_ADD(finder->arena, &finder->found.paths, (Complaint){path, use});
}

static void add_quoted(Finder *finder, const char *line, PathUse use)
{
    for (size_t index = 0; index < COUNT_OF(QUOTES); index++) {
        const char *opening = QUOTES[index][0];
        for (const char *start = line; (start = strstr(start, opening));) {
            bool opens_word = start == line || is_one_of(start[-1], " (=:[");
            start += strlen(opening);
            const char *end = strstr(start, QUOTES[index][1]);
            if (opens_word && end)
                add_path(finder, text_between(start, end), line, use);
        }
    }
}

/* Of the form "program: PATH: reason", which is the same in every language. */
static void add_between_colons(Finder *finder, const char *line, bool is_failure, PathUse use)
{
    const char *end = NULL;
    for (const char *start = strstr(line, ": "); start && (end = strstr(start + 2, ": ")); start = end) {
        Text field = text_between(start + 2, end);
        if (text_starts_with(field, "/") || (is_failure && !memchr(field.start, ' ', field.length)))
            add_path(finder, field, line, use);
    }
}

static void add_words(Finder *finder, const char *text, const char *line, PathUse use)
{
    StringList words = list_split(finder->arena, text, " \t\n'\"`()[]<>,;=|&");
    FOR_EACH (each, words) {
        Text word = text_of(*each);
        while (word.length && is_one_of(word.start[word.length - 1], ".:*"))
            word.length--;
        if (memchr(word.start, '/', word.length))
            add_path(finder, word, line, use);
    }
}

static bool has_write_nearby(Arena *arena, StringList lines, size_t index)
{
    for (size_t near = index - MIN(index, NEARBY_LINES); near <= index + NEARBY_LINES && near < lines.count; near++) {
        const char *line = lines.items[near];
        /* Only what is indented is a part of a traceback. Its file names are left out. */
        if (near != index && is_one_of(*line, " \t") && !starts_with(line, "  File \"") &&
            has_any(arena_copy(arena, line, starts_with(line, "    at ") ? strcspn(line, "(/") : strlen(line)),
                    WRITE_CALLS))
            return true;
    }
    return false;
}

static void read_line(Finder *finder, StringList lines, size_t index)
{
    const char *line = lines.items[index];
    if (strlen(line) > LINE_BYTES_MAX)
        return;
    bool is_read_only = has_any(line, READ_ONLY);
    bool is_failure = is_read_only || has_any(line, FAILURES);
    PathUse use = is_read_only                                                  ? USE_REFUSED_WRITE
                  : is_failure && has_write_nearby(finder->arena, lines, index) ? USE_WRITE
                                                                                : USE_READ;
    finder->found.met_read_only |= strcasestr(line, READ_ONLY[0]) != NULL;
    finder->found.met_missing_call |= has_any(line, MISSING_CALL);
    finder->found.met_unsupported |= has_any(line, UNSUPPORTED);
    if (is_failure)
        add_quoted(finder, line, use);
    add_between_colons(finder, line, is_failure, use);
    if (is_failure)
        add_words(finder, line, line, use);
}

Complaints find_complaints(Arena *arena, Text output, Text code)
{
    Finder finder = {arena, text_copy(arena, code)};
    StringList lines = list_split(arena, text_copy(arena, plain_lines(arena, output)), "\r\n");
    for (size_t index = lines.count; index--;)
        read_line(&finder, lines, index);
    const char *printed = text_copy(arena, output);
    finder.found.met_no_repository = strstr(printed, "not a git repository");
    finder.found.met_fatal = strstr(printed, "fatal: ");
    if (!output.length)
        add_words(&finder, finder.code, "", USE_READ);
    return finder.found;
}

static void code_complaint(Codec *codec, Complaint *complaint)
{
    code_string(codec, &complaint->path);
    code_require(codec, *complaint->path && strlen(complaint->path) <= COMPLAINT_PATH_BYTES_MAX);
    CODE_ENUM(codec, complaint->use, USE_REFUSED_WRITE);
}

void code_complaints(Codec *codec, void *value)
{
    Complaints *complaints = value;
    CODE_LIST(codec, complaints->paths, code_complaint);
    code_require(codec, complaints->paths.count <= COMPLAINTS_MAX);
    code_bool(codec, &complaints->met_read_only);
    code_bool(codec, &complaints->met_missing_call);
    code_bool(codec, &complaints->met_no_repository);
    code_bool(codec, &complaints->met_fatal);
    code_bool(codec, &complaints->met_unsupported);
}
