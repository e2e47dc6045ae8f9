/* Bash takes the CR of a CRLF for part of a word, and then fails in ways that do not show the cause. */
#pragma once

#include "check/checker.h"

#define MIXED_LINE_ENDS "its line ends are mixed: this one is CRLF, and others are LF; save it with LF line ends"

Text without_carriage_returns(Arena *arena, Text code);

/* Rewrites the error of bash code that would parse with LF line ends. */
void blame_line_ends(Checker *checker, Text code, SyntaxError *error);
