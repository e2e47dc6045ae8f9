#include "check/reply/script.h"

#include "check/bash/tree.h"
#include "check/reply/literals.h"
#include "check/reply/markdown.h"
#include "check/syntax.h"

#include <ctype.h>

static bool parses_as(Language language, Text code)
{
    SCOPED_ARENA arena = {0};
    SyntaxError error = {0};
    Checker checker = {.arena = &arena, .work_max = SIZE_MAX};
    return language == LANGUAGE_BASH ? bash_parse(&checker, code, &error) != NULL
                                     : syntax_parse(&arena, language, code, &error) != NULL;
}

static bool parses_at_all(Text code)
{
    return parses_as(LANGUAGE_BASH, code) || parses_as(LANGUAGE_PYTHON, code) || parses_as(LANGUAGE_NODE, code);
}

/* "|<|" is a syntax error in all three languages, and also in the text of JSX, which Node's grammar accepts. */
static void spoil(char *marks, size_t length)
{
    memset(marks, '|', length);
    marks[1] = '<';
}

/*
 * If a text parses with each fence spoiled, its fences all lie in strings, heredocs or comments. Returns the number of
 * the first fence's line, or 0.
 */
static unsigned spoil_fences(Arena *arena, Text text, Text *spoiled)
{
    char *copy = text_copy(arena, text);
    unsigned first = 0;
    *spoiled = (Text){copy, text.length};
    Text rest = *spoiled;
    for (unsigned line = 1; rest.length; line++) {
        Fence fence;
        if (!find_fence(text_take_line(&rest), &fence))
            continue;
        spoil(copy + (fence.marks.start - copy), fence.marks.length);
        first = first ? first : line;
    }
    return first;
}

bool has_stray_fence(Arena *arena, Text code)
{
    Text spoiled;
    return spoil_fences(arena, code, &spoiled) && !parses_at_all(spoiled);
}

static bool is_usual_delimiter(Text delimiter)
{
    return isupper((unsigned char)*delimiter.start) || *delimiter.start == '_';
}

/* Bash lets a heredoc run to the end of the text, so "shift it with << first" would take in all of a reply. */
static bool is_doubtful_heredoc(Literals literals, Text rest)
{
    Text delimiter = literals.delimiter;
    if (!delimiter.length || (!literals.saw_prose && is_usual_delimiter(delimiter)))
        return false;
    while (rest.length && literals.delimiter.start == delimiter.start)
        literals_read_line(&literals, text_take_line(&rest));
    return literals.delimiter.start == delimiter.start;
}

/*
 * Asks the real parser, as Literals can lose step at nested quotes. `spoiled` parses as bash. Inside quotes of any
 * kind, the line that is put before the fence would be a syntax error; so would the last line, after a heredoc that has
 * ended.
 */
static bool lies_in_closed_heredoc(Arena *arena, Text spoiled, size_t fence_offset)
{
    Builder probe = {.arena = arena};
    builder_add(&probe, (Text){spoiled.start, fence_offset});
    builder_add_string(&probe, "' ||| \" ||| ` ||| `\n");
    builder_add(&probe, text_after(spoiled, fence_offset));
    if (!parses_as(LANGUAGE_BASH, builder_text(&probe)))
        return false;
    builder_add_string(&probe, "\n|||\n");
    return !parses_as(LANGUAGE_BASH, builder_text(&probe));
}

/* Bash reads "Use ```ls```" as a command with substitutions, so the prose around such a fence would run. */
static bool has_inline_fence(Arena *arena, Text text)
{
    const char *first = memmem(text.start, text.length, "```", strlen("```"));
    if (!first)
        return false;
    char *copy = text_copy(arena, text);
    for (char *marks = copy; (marks = strstr(marks, "```"));)
        spoil(marks, strspn(marks, "`"));
    Text spoiled = {copy, text.length};
    if (parses_as(LANGUAGE_PYTHON, spoiled) || parses_as(LANGUAGE_NODE, spoiled))
        return false;
    /* After a sentence, what bash takes for a string is more likely the text between two apostrophes. */
    Literals opening = {0};
    Text rest = text_trim(text);
    literals_read_line(&opening, text_take_line(&rest));
    if (!parses_as(LANGUAGE_BASH, spoiled))
        return opening.saw_prose || parses_at_all(text); /* otherwise it is a script with a syntax error */
    const char *newline = memrchr(text.start, '\n', (size_t)(first - text.start));
    return opening.saw_prose &&
           !(newline && lies_in_closed_heredoc(arena, spoiled, (size_t)(newline + 1 - text.start)));
}

bool tell_reply_from_script(Arena *arena, Text text, bool *is_reply, Error *error)
{
    Text spoiled;
    *is_reply = text_starts_with(text_trim(text), "```") || text_starts_with(text_trim(text), "~~~");
    if (*is_reply || text_starts_with(text, "#!"))
        return true;
    unsigned fence_line = spoil_fences(arena, text, &spoiled);
    if (!fence_line) {
        *is_reply = has_inline_fence(arena, text);
        return true;
    }
    Literals before = {0};
    Text rest = text;
    for (unsigned line = 1; line < fence_line; line++)
        literals_read_line(&before, text_take_line(&rest));
    bool is_enclosed = literals_are_open(&before);

    /* Most prose parses as bash, where all between "Here's" and "That's" is a string. */
    bool may_be_bash = is_enclosed ? !is_doubtful_heredoc(before, rest) : !before.saw_prose;
    bool is_bash = parses_as(LANGUAGE_BASH, spoiled) &&
                   (may_be_bash || lies_in_closed_heredoc(arena, spoiled, (size_t)(rest.start - text.start)));
    if (is_bash || parses_as(LANGUAGE_PYTHON, spoiled) || parses_as(LANGUAGE_NODE, spoiled))
        return true;
    /* A script with a syntax error is still a script. The check refuses it, and the examples in it do not run. */
    *is_reply = !is_enclosed;
    return *is_reply || !parses_at_all(text) ||
           fail(error,
                "cannot tell a script from a reply: a string or a heredoc seems to be open at the Markdown fence in "
                "line %u; send the code alone, or begin the script with a #! line",
                fence_line);
}
