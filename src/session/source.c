#include "session/source.h"

#include "base/path.h"
#include "check/command/interpreters.h"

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

static void join_pieces(Arena *arena, const Reply *reply, Submission *submission)
{
    Builder code = {.arena = arena};
    Origin next = {1, 1, 0};
    const char *at = submission->input.start;
    FOR_EACH (piece, reply->pieces) {
        Text text = {submission->input.start + piece->offset, piece->length};
        for (; at < text.start; at++) {
            next.input_line += *at == '\n';
            next.indent = *at == '\n' ? 0 : next.indent + ((*at & 0xC0) != 0x80);
        }
        LIST_ADD(arena, &submission->origins, next);
        next.code_line += (unsigned)line_of(text, text.length) - 1;
        builder_add(&code, text);
    }
    submission->code = with_plain_line_ends(arena, builder_text(&code));
}

/* `tagged` gets the language that the fences name. Only the checker reads the text for more than a fence's marks. */
static bool take_from_reply(Arena *arena, Checker *checker, const CheckContext *context, Submission *submission,
                            Language *tagged, Error *error)
{
    Text input = submission->input;
    Reply reply = {0};
    if (!memmem(input.start, input.length, "```", 3) && !memmem(input.start, input.length, "~~~", 3))
        return true;
    if (!checker_read_reply(checker, arena, context, input, submission->language, &reply, error))
        return error->code == ERROR_UNCHECKABLE ? fail(error, "cannot tell a script from a reply: %s", error->message)
                                                : fail_as(error, ERROR_NO_CHECKER, "%s", error->message);
    if (reply.problem)
        return fail(error, "%s", reply.problem);
    if (!reply.is_reply)
        return true;
    join_pieces(arena, &reply, submission);
    submission->left_out = reply.left_out;
    *tagged = reply.language;
    return check_encoding(submission->code, error);
}

void locate_in_input(const Submission *submission, Finding *finding)
{
    const Origin *nearest = NULL;
    FOR_EACH (origin, submission->origins)
        if (origin->code_line <= finding->line)
            nearest = origin;
    if (!nearest)
        return;
    finding->column += finding->line == nearest->code_line ? nearest->indent : 0;
    finding->line += nearest->input_line - nearest->code_line;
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

static bool choose_language(Arena *arena, const Request *request, Text code, Language tagged, Language *language,
                            Error *error)
{
    if (*language == LANGUAGE_UNKNOWN && !language_of_shebang(arena, code, language, error))
        return false;
    if (*language == LANGUAGE_UNKNOWN)
        *language = tagged;
    const char *ending = request->file ? strrchr(path_name(request->file), '.') : NULL;
    Error unknown_ending;
    if (*language == LANGUAGE_UNKNOWN && ending)
        parse_language(ending + 1, language, &unknown_ending);
    return true;
}

bool clean_source(Arena *arena, Checker *checker, const CheckContext *context, Submission *submission, Error *error)
{
    const Request *request = submission->request;
    Language tagged = LANGUAGE_UNKNOWN;
    if (!check_encoding(request->code, error))
        return false;
    Text input = with_plain_line_ends(arena, text_without_bom(request->code));
    submission->code = submission->input = input;
    submission->origins.count = 0;
    if (text_trim(input).length && !memchr(input.start, '\n', input.length) && memchr(input.start, '\r', input.length))
        return fail(error, "the lines end in lone carriage returns; save the code with LF or CRLF line ends");
    if (!take_from_reply(arena, checker, context, submission, &tagged, error))
        return false;
    if (!text_trim(submission->code).length)
        return fail(error, "the code is empty");
    if (is_request_text(submission->code))
        return fail(error, "this is a JSON request, not code; pass --jsonl, and one request a line on stdin");
    return choose_language(arena, request, submission->code, tagged, &submission->language, error);
}
