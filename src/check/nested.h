/* Code that other code runs, as with eval or "python -c". */
#pragma once

#include "check/checker.h"

/* Judges code that other code hands to an interpreter. `arguments` begins with $0. */
void judge_code(Checker *checker, Language language, const char *code, StringList arguments, Surroundings around);

/*
 * Judges nested code by calling `read`, which returns false, having judged nothing, if it does not parse. Where the
 * code stands word for word in the input, `read` gets that copy, so that findings point into it.
 */
typedef bool NestedReader(void *reader, Text code, SyntaxError *error);
void judge_nested(Checker *checker, const char *code, NestedReader *read, void *reader);

void export_variable(Checker *checker, Surroundings *around, const char *name, const char *value);
