#include "session/source.h"

#include "base/path.h"
#include "check/command/programs.h"

static size_t line_of(Text code, size_t offset)
{
    size_t line = 1;
    for (size_t at = 0; at < offset; at++)
        line += code.start[at] == '\n';
    return line;
}

static bool check_encoding(Text code, Error *error)
{
    if (code.length > CODE_BYTES_MAX)
        return fail(error, "the code is over 8 MiB; put data in a file of the workspace");
    if (text_starts_with(code, "\xFF\xFE") || text_starts_with(code, "\xFE\xFF"))
        return fail(error, "the code is UTF-16, not UTF-8; save it as UTF-8");
    const char *nul = code.length ? memchr(code.start, '\0', code.length) : NULL;
    if (nul)
        return fail(error, "the code has a NUL byte in line %zu; send UTF-8 text, or run a binary with -- PROGRAM",
                    line_of(code, (size_t)(nul - code.start)));
    size_t valid = utf8_valid_length(code);
    return valid == code.length ||
           fail(error, "the code is not UTF-8 in line %zu; save it as UTF-8", line_of(code, valid));
}

/* CRLF is converted only if every line ends that way. In a file of LF lines, a CR is data. */
static Text with_plain_line_ends(Arena *arena, Text code)
{
    bool has_newline = memchr(code.start, '\n', code.length);
    for (size_t at = 0; at < code.length; at++)
        if (code.start[at] == '\n' && (!at || code.start[at - 1] != '\r'))
            return code;
    char *plain = arena_alloc(arena, code.length + 1, 1);
    size_t length = 0;
    for (size_t at = 0; at < code.length; at++) {
        bool ends_line = code.start[at] == '\r' && (at + 1 == code.length || code.start[at + 1] == '\n');
        if (!ends_line)
            plain[length++] = code.start[at];
    }
    return has_newline || length < code.length ? (Text){plain, length} : code;
}

static size_t fence_length(Text line, char mark)
{
    size_t length = 0;
    while (length < line.length && line.start[length] == mark)
        length++;
    return length;
}

static bool remove_fence(Arena *arena, Text *code, const char **tag, Error *error)
{
    Text rest = text_trim(*code);
    if (!text_starts_with(rest, "```") && !text_starts_with(rest, "~~~"))
        return true;
    char mark = *rest.start;
    Text opening = text_take_line(&rest);
    size_t length = fence_length(opening, mark);
    Text info = text_trim(text_after(opening, length));
    *tag = arena_copy(arena, info.start, strcspn(text_copy(arena, info), " \t"));

    /* A tagged fence inside the code, as in a heredoc of Markdown, is closed by the next bare fence. */
    const char *start = rest.start;
    for (bool in_inner = false; rest.length;) {
        const char *line_start = rest.start;
        Text line = text_trim(text_take_line(&rest));
        if (fence_length(line, mark) < length)
            continue;
        bool is_bare = fence_length(line, mark) == line.length;
        if (is_bare && !rest.length) {
            *code = text_between(start, line_start);
            return true;
        }
        if (is_bare && !in_inner)
            return fail(error, "text follows the Markdown fence that closes the code; send one block alone");
        in_inner = !is_bare;
    }
    return fail(error, "the Markdown fence around the code is not closed; the code may have been cut short");
}

static bool language_of_shebang(Arena *arena, Text code, Language *language, Error *error)
{
    if (!text_starts_with(code, "#!"))
        return true;
    StringList words = list_split(arena, text_copy(arena, text_after(text_take_line(&code), 2)), " \t\r");
    FOR_EACH (word, words) {
        const char *name = path_name(*word);
        if (equal(name, "env") || **word == '-' || strchr(*word, '='))
            continue;
        *language = language_of_interpreter(name);
        return *language != LANGUAGE_UNKNOWN ||
               fail(error, "the first line asks for %s, but only bash, Python and Node can be checked; use -- %s FILE",
                    name, name);
    }
    return true;
}

static bool choose_language(Arena *arena, const Request *request, Text code, const char *tag, Language *language,
                            Error *error)
{
    if (*language == LANGUAGE_UNKNOWN && !language_of_shebang(arena, code, language, error))
        return false;
    if (*language == LANGUAGE_UNKNOWN && *tag && !is_word_in(lower_case(arena, tag), "text txt plaintext console") &&
        !parse_language(tag, language, error))
        return fail(error, "the Markdown fence's language %s", error->message);
    const char *ending = request->file ? strrchr(path_name(request->file), '.') : NULL;
    Error unknown_ending;
    if (*language == LANGUAGE_UNKNOWN && ending)
        parse_language(ending + 1, language, &unknown_ending);
    return true;
}

bool clean_source(Arena *arena, const Request *request, Text *code, Language *language, Error *error)
{
    const char *tag = "";
    if (!check_encoding(request->code, error))
        return false;
    *code = with_plain_line_ends(arena, text_without_bom(request->code));
    if (!remove_fence(arena, code, &tag, error))
        return false;
    if (!text_trim(*code).length)
        return fail(error, "the code is empty");
    if (is_request_text(*code))
        return fail(error, "this is a JSON request, not code; pass --jsonl, and one request a line on stdin");
    if (!memchr(code->start, '\n', code->length) && memchr(code->start, '\r', code->length))
        return fail(error, "the lines end in lone carriage returns; save the code with LF or CRLF line ends");
    return choose_language(arena, request, *code, tag, language, error);
}
