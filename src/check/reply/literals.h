/*
 * Follows strings and heredocs line by line, in text that may be code in any of our languages, broken code, or prose.
 * It is rough, and serves where the real parsers cannot: they need whole, valid code.
 */
#pragma once

#include "base/text.h"

/* Zero-initialise it. */
typedef struct {
    bool ignores_heredocs; /* in Python and Node, "<<" is a shift */
    bool saw_prose;        /* a sentence or an apostrophe, outside any string */
    const char *closer;    /* of the open string or comment, or NULL */
    bool is_dollar_quote;  /* that string began with $', so a backslash escapes in it */
    Text delimiter;        /* of the open heredoc, or empty */
    bool strips_tabs;
} Literals;

void literals_read_line(Literals *literals, Text line);

static inline bool literals_are_open(const Literals *literals)
{
    return literals->closer || literals->delimiter.length;
}
