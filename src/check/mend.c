#include "check/mend.h"

#include <ctype.h>

/* Python's own limit for f-strings inside f-strings. */
enum { STRING_DEPTH_MAX = 150 };

static char *skip_python_code(char *at, unsigned depth);

static bool has_prefix_letter(const char *start, const char *quote, const char *letters)
{
    const char *word = quote;
    while (word > start && (isalnum((unsigned char)word[-1]) || word[-1] == '_' || !isascii(word[-1])))
        word--;
    size_t length = (size_t)(quote - word);
    return length && length <= 2 && strspn(word, "rRfFtT") == length &&
           (is_one_of(word[0], letters) || is_one_of(word[length - 1], letters));
}

/* Returns what follows the string, whose opening quote is at `at`. */
static char *skip_python_string(const char *start, char *at, unsigned depth)
{
    bool has_fields = has_prefix_letter(start, at, "fFtT") && depth < STRING_DEPTH_MAX;
    bool is_raw = has_prefix_letter(start, at, "rR");
    size_t width = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *quote = at;
    unsigned open_fields = 0;
    for (at += width; *at && strncmp(at, quote, width) != 0;) {
        if (has_fields && !is_raw && starts_with(at, "\\N{")) {
            at += strlen("\\N{");
        } else if (*at == '\\' && at[1] && !(has_fields && at[1] == '{')) {
            at += 2;
        } else if (has_fields && *at == '{' && (at[1] != '{' || open_fields)) {
            at = skip_python_code(at + 1, depth + 1);
            open_fields++;
        } else {
            open_fields -= *at == '}' && open_fields;
            at += 1 + (has_fields && *at == '{');
        }
    }
    return *at ? at + width : at;
}

/*
 * Blanks comments, continuations and the newlines inside brackets, all of which upset the grammar's idea of
 * indentation. In a field of an f-string it stops at the field's end, or at its format.
 */
static char *skip_python_code(char *at, unsigned depth)
{
    const char *start = at;
    size_t brackets = 0;
    while (*at && !(depth && !brackets && is_one_of(*at, "}:"))) {
        if (is_one_of(*at, "'\"")) {
            at = skip_python_string(start, at, depth);
            continue;
        }
        size_t blank = *at == '#' ? strcspn(at, "\n") : *at == '\n' && brackets;
        if (*at == '\\')
            blank = at[1] == '\n' ? 2 : starts_with(at + 1, "\r\n") ? 3 : 0;
        brackets += is_one_of(*at, "([{");
        brackets -= is_one_of(*at, ")]}") && brackets;
        memset(at, ' ', blank);
        at += blank ? blank : 1;
    }
    return at;
}

/* A tagged template may hold a backslash that starts no valid escape, as in String.raw`C:\users`. */
static void mend_node_escapes(char *at)
{
    for (; (at = strchr(at, '\\')) && at[1]; at += 2) {
        size_t digits = 0;
        while (digits < 4 && isxdigit((unsigned char)at[2 + digits]))
            digits++;
        if ((at[1] == 'x' && digits < 2) || (at[1] == 'u' && digits < 4 && at[2] != '{'))
            at[1] = '_';
    }
}

Text mend_for_grammar(Arena *arena, Language language, Text source)
{
    char *copy = text_copy(arena, source);
    for (char *at = copy; (at = strpbrk(at, MARKS "\r")); at++) {
        if (*at != '\r')
            *at = '_';
        else if (at[1] != '\n')
            *at = '\n';
    }
    if (language == LANGUAGE_PYTHON)
        skip_python_code(copy, 0);
    else
        mend_node_escapes(copy);
    return (Text){copy, source.length};
}
