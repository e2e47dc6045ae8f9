/* Strings: slices, lists, and a builder that grows inside an arena. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <string.h>

/* Bytes that someone else owns; no NUL need follow them. */
typedef struct {
    const char *start;
    size_t length;
} Text;

typedef LIST_OF(const char *) StringList;

/* Set `arena` and leave the rest zero. */
typedef struct {
    Arena *arena;
    char *bytes;
    size_t length;
    size_t capacity;
} Builder;

static inline bool equal(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0;
}

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* Unlike strchr, never finds the NUL. */
static inline bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static inline Text text_of(const char *string)
{
    return (Text){string, strlen(string)};
}

static inline Text text_between(const char *start, const char *end)
{
    return (Text){start, (size_t)(end - start)};
}

static inline const char *text_end(Text text)
{
    return text.start + text.length;
}

bool ends_with(const char *string, const char *suffix);
const char *lower_case(Arena *arena, const char *string);
/* Whether `word` is among the space-separated `words`. */
bool is_word_in(const char *word, const char *words);
/* Shell-style matching in which `*` also matches '/'. */
bool glob_matches(const char *pattern, const char *string);

bool text_is(Text text, const char *string);
bool text_starts_with(Text text, const char *prefix);
Text text_after(Text text, size_t count);
Text text_trim(Text text);
Text text_without_bom(Text text);
/* Removes the first line from `rest` and returns it without its newline. */
Text text_take_line(Text *rest);
char *text_copy(Arena *arena, Text text);

/* The number of leading bytes that are valid UTF-8. */
size_t utf8_valid_length(Text text);
/* At most `limit` bytes, not ending inside a character. */
Text utf8_prefix(Text text, size_t limit);
/* The text with U+FFFD in place of each byte that is not UTF-8. */
Text utf8_repair(Arena *arena, Text text);
/* Overwrites with '?' whatever a terminal would obey rather than show. */
void disarm_controls(char *string);

/* The same for lines of a program's output, whose colours are dropped. */
Text plain_lines(Arena *arena, Text text);

const char *base64_of(Arena *arena, Text bytes);

void builder_add(Builder *builder, Text text);
void builder_add_string(Builder *builder, const char *string);
void builder_add_char(Builder *builder, char character);
void builder_add_codepoint(Builder *builder, unsigned long codepoint);
void builder_format(Builder *builder, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *builder_string(const Builder *builder);
Text builder_text(const Builder *builder);

bool list_contains(StringList list, const char *string);
/* The items from `first` on. It shares them, and copies them when it grows. */
StringList list_from(StringList list, size_t first);
void list_extend(Arena *arena, StringList *list, StringList more);
StringList list_split(Arena *arena, const char *string, const char *separators);
const char *list_join(Arena *arena, StringList list, const char *separator);
/* The words as one line that a shell reads back as the same words. */
const char *list_shell_quote(Arena *arena, StringList words);
/* The same for one word. */
const char *shell_quote(Arena *arena, const char *word);
