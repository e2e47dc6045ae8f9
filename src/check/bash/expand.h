/* Expansion of words. Expanding a word judges the commands inside it. */
#pragma once

#include "check/bash/shell.h"

void expand_fields(Shell *shell, const Word *word, StringList *fields);
/* As in an assignment: no splitting and no braces. */
const char *expand_string(Shell *shell, const Word *word);
void shell_assign(Shell *shell, const Word *assignment);
StringList expand_parameter(Shell *shell, const Part *part);

/* Unquoted braces and commas come as these bytes, and go as themselves where they do not expand. */
#define BRACE_OPEN "\xFC"
#define BRACE_COMMA "\xFD"
#define BRACE_CLOSE "\xFE"
StringList expand_braces(Checker *checker, const char *word);
