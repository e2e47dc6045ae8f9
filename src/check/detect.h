/* Guesses the language of code that does not name it. */
#pragma once

#include "check/checker.h"

/* The languages to try, in order. The first that parses is the code's. */
typedef struct {
    Language languages[LANGUAGE_UNKNOWN];
    size_t count;
} Guesses;

Guesses guess_languages(Checker *checker, Text code);

/* Python or Node, if the code has more of that language's well-known names. Else LANGUAGE_UNKNOWN. */
Language language_by_names(Text code);
