/* Escapes text for an output format. Each format gives an Escaper for the characters that are special in it. */
#pragma once

#include "base/text.h"

/* Returns whether it has written the character. `is_unseen` marks those that a terminal obeys or nobody sees. */
typedef bool Escaper(Builder *out, int codepoint, bool is_unseen);

void add_escaped_text(Builder *out, Text text, Escaper *escape);
void add_html(Builder *out, Text text);
