/* Backslash escapes, which the three languages spell almost alike. */
#pragma once

#include "check/checker.h"

/* Adds the text with its escapes decoded. For bash these are the escapes of $'...'. */
void add_unescaped(Builder *out, Text text, Language language);
