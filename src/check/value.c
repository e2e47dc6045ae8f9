#include "check/value.h"

const char *replace_text(Arena *arena, const char *value, const char *old, const char *replacement, bool everywhere)
{
    Builder result = {.arena = arena};
    for (const char *found; (everywhere || !result.bytes) && (found = strstr(value, old));
         value = found + strlen(old)) {
        builder_add(&result, text_between(value, found));
        builder_add_string(&result, result.length > VALUE_LENGTH_MAX ? derived_from(replacement) : replacement);
    }
    builder_add_string(&result, value);
    return builder_string(&result);
}
