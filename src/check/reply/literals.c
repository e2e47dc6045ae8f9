#include "check/reply/literals.h"

#include <ctype.h>

enum { SENTENCE_WORDS = 3 };

static bool is_letter(char character)
{
    return isalpha((unsigned char)character) || !isascii(character);
}

/* Such as "Sure, here's the" or "1. **Run the tests". No line of code begins with a capital and three plain words. */
static bool is_sentence(Text line)
{
    const char *at = line.start;
    const char *end = text_end(line);
    while (at < end && is_one_of(*at, " \t>*-.0123456789"))
        at++;
    if (at == end || !isupper((unsigned char)*at))
        return false;
    for (unsigned words = 0; words < SENTENCE_WORDS; words++) {
        if (words == SENTENCE_WORDS - 1 && at < end && isdigit((unsigned char)*at))
            return true;
        if (at == end || !is_letter(*at))
            return false;
        while (at < end && (is_letter(*at) || (*at == '\'' && at + 1 < end && is_letter(at[1]))))
            at++;
        while (at < end && is_one_of(*at, ",.!:*"))
            at++;
        if (at < end && *at++ != ' ')
            return false;
    }
    return true;
}

/* `word` is what stands before the quote, back to a blank. In code that is an option, or it holds other syntax. */
static bool is_apostrophe(Text word, Text after)
{
    if (!word.length || *word.start == '-' || memchr(after.start, '\'', after.length))
        return false;
    for (size_t at = 0; at < word.length; at++)
        if (is_one_of(word.start[at], "$=\\'"))
            return false;
    char last = text_end(word)[-1];
    return is_letter(last) || isdigit((unsigned char)last) || is_one_of(last, "`*)");
}

/* `rest` follows the "<<". Returns what follows the delimiter. */
static Text open_heredoc(Literals *literals, Text rest)
{
    bool strips_tabs = text_starts_with(rest, "-");
    rest = text_trim(text_after(rest, strips_tabs));
    bool is_quoted = rest.length && is_one_of(*rest.start, "'\"");
    const char *enders = !is_quoted ? " \t;&|<>()'\"`" : *rest.start == '"' ? "\"" : "'";
    rest = text_after(rest, is_quoted || text_starts_with(rest, "\\"));
    size_t length = 0;
    while (length < rest.length && !is_one_of(rest.start[length], enders))
        length++;
    if (length) {
        literals->delimiter = (Text){rest.start, length};
        literals->strips_tabs = strips_tabs;
    }
    return text_after(rest, length + is_quoted);
}

/* Returns the part of the line that follows the heredoc, as in "END)". */
static Text read_heredoc_line(Literals *literals, Text line)
{
    Text delimiter = literals->delimiter;
    while (literals->strips_tabs && text_starts_with(line, "\t"))
        line = text_after(line, 1);
    Text rest = text_after(line, delimiter.length);
    if (line.length < delimiter.length || memcmp(line.start, delimiter.start, delimiter.length) != 0 ||
        (rest.length && !is_one_of(*rest.start, ")\r")))
        return (Text){line.start, 0};
    literals->delimiter = (Text){0};
    return rest;
}

static const char *quote_at(Text rest)
{
    static const char *const quotes[] = {"\"\"\"", "'''", "\"", "'", "`"};
    for (size_t index = 0; is_one_of(*rest.start, "\"'`") && index < COUNT_OF(quotes); index++)
        if (text_starts_with(rest, quotes[index]))
            return quotes[index];
    return NULL;
}

/* Both return how many bytes they have read. */
static size_t read_inside(Literals *literals, Text rest)
{
    const char *closer = literals->closer;
    const char *quote = quote_at(rest);
    if (*rest.start == '\\' && (!equal(closer, "'") || literals->is_dollar_quote))
        return 2;
    /* A Python string that lacks its end must not put the docstrings after it out of step. */
    if (quote && strlen(quote) > strlen(closer) && *quote == *closer) {
        literals->closer = quote;
        return strlen(quote);
    }
    if (!text_starts_with(rest, closer))
        return 1;
    literals->closer = NULL;
    return strlen(closer);
}

static size_t read_outside(Literals *literals, Text word, Text rest)
{
    const char *quote = quote_at(rest);
    if (!word.length && (*rest.start == '#' || text_starts_with(rest, "// ")))
        return rest.length;
    if (text_starts_with(rest, "```"))
        return strlen("```");
    if (!quote)
        return *rest.start == '\\' ? 2 : 1;
    literals->is_dollar_quote = word.length && text_end(word)[-1] == '$';
    if (equal(quote, "'") && is_apostrophe(word, text_after(rest, 1)))
        literals->saw_prose = true;
    else
        literals->closer = quote;
    return strlen(quote);
}

void literals_read_line(Literals *literals, Text line)
{
    if (literals->delimiter.length) {
        line = read_heredoc_line(literals, line);
    } else if (!literals->closer && is_sentence(line)) {
        literals->saw_prose = true;
        return;
    } else if (!literals->closer && text_starts_with(text_trim(line), "/*")) {
        literals->closer = "*/";
    }
    bool is_arithmetic = false;
    bool is_substituting = false;
    const char *word = line.start;
    for (Text rest = line; rest.length;) {
        is_arithmetic = text_starts_with(rest, "((") || (is_arithmetic && !text_starts_with(rest, "))"));
        is_substituting = is_substituting || text_starts_with(rest, "$(");
        bool is_command = !literals->closer || (is_substituting && equal(literals->closer, "\""));
        if (text_starts_with(rest, "<<<"))
            rest = text_after(rest, 3);
        else if (text_starts_with(rest, "<<") && is_command && !is_arithmetic && !literals->ignores_heredocs)
            rest = open_heredoc(literals, text_after(rest, 2));
        else if (literals->closer)
            rest = text_after(rest, read_inside(literals, rest));
        else if (is_one_of(*rest.start, " \t"))
            word = (rest = text_after(rest, 1)).start;
        else
            rest = text_after(rest, read_outside(literals, text_between(word, rest.start), rest));
    }
}
