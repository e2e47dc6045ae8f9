#include "check/line_ends.h"

#include "check/bash/tree.h"

Text without_carriage_returns(Arena *arena, Text code)
{
    char *plain = text_copy(arena, code);
    size_t length = 0;
    for (size_t at = 0; at < code.length; at++)
        if (code.start[at] != '\r')
            plain[length++] = code.start[at];
    plain[length] = '\0';
    return (Text){plain, length};
}

void blame_line_ends(Checker *checker, Text code, SyntaxError *error)
{
    SyntaxError other;
    const char *first = memmem(code.start, code.length, "\r\n", 2);
    if (!first || error->past_limit || !bash_parse(checker, without_carriage_returns(checker->arena, code), &other))
        return;
    const char *next = memmem(error->at, (size_t)(text_end(code) - error->at), "\r\n", 2);
    *error = (SyntaxError){next ? next : first, MIXED_LINE_ENDS};
}
