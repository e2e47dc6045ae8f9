/* jansson, made safe for any bytes and any terminal. Running out of memory ends the process. */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* A value takes up to 250 bytes of memory, however short its text. The usual ARG_MAX holds fewer words than this. */
enum { JSON_VALUES_MAX = 250000 };

/* json_loadb for text from outside: past JSON_VALUES_MAX it fails before it builds anything. `problem` may be NULL. */
json_t *json_read(Text text, size_t flags, json_error_t *problem);

/* Secrets are blanked, and bytes that are not UTF-8 become U+FFFD. */
json_t *json_of_text(Text text);
json_t *json_of_strings(StringList strings);

/* json_pack, for values that are known to be good. */
json_t *pack(const char *format, ...);
/* "" for anything but a string without NUL. */
const char *string_in(const json_t *object, const char *key);

/* Each takes over `value`. */
void put(json_t *object, const char *key, json_t *value);
void append(json_t *array, json_t *value);

/* Each adds an empty one, and returns it. */
json_t *put_object(json_t *parent, const char *key);
json_t *put_array(json_t *parent, const char *key);
json_t *append_object(json_t *array);

/* Leaves the key out unless it is set. */
void put_flag(json_t *object, const char *key, bool is_set);
/* Leaves the key out if `string` is NULL. */
void put_string(json_t *object, const char *key, const char *string);
void put_count(json_t *object, const char *key, unsigned long long count);
void put_rounded(json_t *object, const char *key, double number, double steps_per_unit);
/* Adds to the list "warnings", which it makes if need be. */
void put_warning(json_t *object, const char *warning);
/* Under `key` as text; and where that loses anything, exactly under KEY_base64. */
void put_bytes(json_t *object, const char *key, Text bytes);

/* The value as it was read, to the last digit. */
const char *json_exact_text(Arena *arena, const json_t *value);
/* Whether it holds a character that json_line never leaves unescaped. */
bool has_bare_controls(Text line);
/* Adds JSON text as it is, with those characters escaped. */
void add_json_text(Builder *builder, Text json);
/* One line. `meta` is NULL, or JSON text for a last key of that name. */
Text json_line(Arena *arena, const json_t *object, const char *meta);
