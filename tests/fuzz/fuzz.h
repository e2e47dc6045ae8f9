/* What the fuzz targets share. Each defines fuzz(), and aborts when a promise is broken. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* No NUL follows the input, so that the sanitizer sees a read past its end. */
void fuzz(Arena *arena, Text input);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

_Noreturn void broken_promise(const char *file, int line, const char *condition);
#define REQUIRE(condition) ((condition) ? (void)0 : broken_promise(__FILE__, __LINE__, #condition))

/* Removes the first byte of the input, and returns a number below `count`. */
size_t take_choice(Text *input, size_t count);
/* With no NUL after it. */
Text exact_copy(Arena *arena, Text text);
bool is_utf8(Text text);
/* One line of JSON that holds an object, and nothing that a terminal would obey. */
void require_record(Text line);
