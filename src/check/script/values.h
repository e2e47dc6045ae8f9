/* The values of a script: strings, paths and lists, and their methods. */
#pragma once

#include "check/script/script.h"

Value *new_value(Script *script, ValueKind kind, const char *text);
void add_item(Script *script, Value *container, const char *key, Value *value);
/* Adds the items of `part`, or one unknown item if they are not known. */
void add_spread(Script *script, Value *list, const Value *part);
/* The value as text, with marks where it is unknown. */
const char *value_text(const Value *value);
bool is_text(const Value *value);
StringList value_words(Script *script, const Value *list);
/* By position, or by one of the space-separated keywords. Unknown if absent. */
Value *argument(Script *script, const Value *arguments, size_t position, const char *keywords);
/* A keyword argument, or a key of an options object. NULL if absent. */
Value *option_argument(const Value *arguments, const char *key);
bool is_true(const Value *value);
/* An environment variable that the script starts with, or NULL if nothing is known of it. */
Value *environment_value(Script *script, const char *name);
Value *concatenate(Script *script, const Value *left, const Value *right);
const char *join_path(Script *script, const char *folder, const char *path);

Value *call_method(Script *script, Value *receiver, const char *method, Value *arguments);
/* "%s" and "{}" */
Value *fill_format(Script *script, const char *format, char opener, Value *arguments);
