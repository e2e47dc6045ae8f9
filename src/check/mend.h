/* Where the Python and JavaScript grammars differ from the interpreters; grammars/README.md lists the cases. */
#pragma once

#include "check/checker.h"

/* A copy of the same length, which the grammar reads as the interpreter reads the original. */
Text mend_for_grammar(Arena *arena, Language language, Text source);
