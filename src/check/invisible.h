/* Characters that a reader does not see, and that make code fail in ways that do not show the cause. */
#pragma once

#include "check/checker.h"

#define MIXED_LINE_ENDS "its line ends are mixed: this one is CRLF, and others are LF; save it with LF line ends"

/* The code as it looks: without carriage returns and colours, and with plain spaces. */
Text as_it_looks(Arena *arena, Text code);

/* Rewrites the error of code that would parse as it looks. */
void blame_invisible(Checker *checker, Language language, Text code, SyntaxError *error);
