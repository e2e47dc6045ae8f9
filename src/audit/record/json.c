#include "audit/record/json.h"

#include "audit/record/outline.h"
#include "base/secrets.h"

#include <math.h>
#include <stdio.h>

json_t *json_read(Text text, size_t flags, json_error_t *problem)
{
    SCOPED_OUTLINE outline = {0};
    /* Each value takes at least a byte, so a shorter text cannot have too many. */
    if (text.length > JSON_VALUES_MAX)
        outline_add(&outline, text);
    if (outline.values <= JSON_VALUES_MAX)
        return json_loadb(text.start, text.length, flags, problem);
    if (problem) {
        *problem = (json_error_t){0};
        (void)snprintf(problem->text, sizeof problem->text, "it has over %d values", JSON_VALUES_MAX);
    }
    return NULL;
}

json_t *json_of_text(Text text)
{
    SCOPED_ARENA arena = {0};
    Text valid = utf8_repair(&arena, secrets_blank(&arena, text));
    return json_stringn_nocheck(valid.start ? valid.start : "", valid.length);
}

json_t *json_of_strings(StringList strings)
{
    json_t *array = json_array();
    FOR_EACH (string, strings)
        append(array, json_of_text(text_of(*string)));
    return array;
}

void put(json_t *object, const char *key, json_t *value)
{
    memory_or_exit(json_object_set_new_nocheck(object, key, value) == 0 ? object : NULL);
}

void append(json_t *array, json_t *value)
{
    memory_or_exit(json_array_append_new(array, value) == 0 ? array : NULL);
}

void put_warning(json_t *object, const char *warning)
{
    json_t *warnings = json_object_get(object, "warnings");
    /* Another object may share the list. */
    put(object, "warnings", memory_or_exit(json_is_array(warnings) ? json_copy(warnings) : json_array()));
    append(json_object_get(object, "warnings"), json_of_text(text_of(warning)));
}

void put_string(json_t *object, const char *key, const char *string)
{
    if (string)
        put(object, key, json_of_text(text_of(string)));
}

void put_count(json_t *object, const char *key, unsigned long long count)
{
    put(object, key, json_integer((json_int_t)count));
}

void put_rounded(json_t *object, const char *key, double number, double steps_per_unit)
{
    put(object, key, json_real(round(number * steps_per_unit) / steps_per_unit));
}

void put_bytes(json_t *object, const char *key, Text bytes)
{
    put(object, key, json_of_text(bytes));
    if (utf8_valid_length(bytes) == bytes.length)
        return;
    SCOPED_ARENA arena = {0};
    bytes = secrets_blank(&arena, bytes);
    put_string(object, arena_format(&arena, "%s_base64", key), base64_of(&arena, bytes));
}

/* JSON lets DEL, the C1 controls and the Unicode line separators stand bare; terminals and line readers obey them. */
static size_t width_of_control(const unsigned char *at, size_t left)
{
    if (at[0] == 0xE2 && left >= 3 && at[1] == 0x80 && (at[2] & 0xFE) == 0xA8)
        return 3;
    return at[0] == 0xC2 && left >= 2 && at[1] < 0xA0 ? 2 : at[0] == 0x7F;
}

bool has_bare_controls(Text line)
{
    const unsigned char *at = (const unsigned char *)line.start;
    for (size_t index = 0; index < line.length; index++)
        if (at[index] < ' ' || width_of_control(at + index, line.length - index))
            return true;
    return false;
}

static int add_escaped(const char *bytes, size_t length, void *builder)
{
    const unsigned char *at = (const unsigned char *)bytes;
    size_t done = 0;
    for (size_t index = 0; index < length; index++) {
        size_t width = width_of_control(at + index, length - index);
        if (!width)
            continue;
        builder_add(builder, (Text){bytes + done, index - done});
        builder_format(builder, "\\u%04X", width == 3 ? 0x2028 + (at[index + 2] & 1) : at[index + width - 1]);
        done = index + width;
    }
    builder_add(builder, (Text){bytes + done, length - done});
    return 0;
}

void add_json_text(Builder *builder, Text json)
{
    add_escaped(json.start, json.length, builder);
}

static Builder dump(Arena *arena, const json_t *value, size_t flags)
{
    Builder text = {.arena = arena};
    memory_or_exit(
        json_dump_callback(value, add_escaped, &text, flags | JSON_COMPACT | JSON_ENCODE_ANY) == 0 ? text.bytes : NULL);
    return text;
}

static json_t *without_secrets(const json_t *value)
{
    if (json_is_string(value))
        return json_of_text((Text){json_string_value(value), json_string_length(value)});
    json_t *copy = memory_or_exit(json_is_object(value)  ? json_object()
                                  : json_is_array(value) ? json_array()
                                                         : json_deep_copy(value));
    for (size_t index = 0; index < json_array_size(value); index++)
        append(copy, without_secrets(json_array_get(value, index)));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
        json_auto_t *name = json_of_text(text_of(key));
        put(copy, json_string_value(name), without_secrets(member));
    }
    return copy;
}

const char *json_exact_text(Arena *arena, const json_t *value)
{
    json_auto_t *copy = without_secrets(value);
    return dump(arena, copy, 0).bytes;
}

Text json_line(Arena *arena, const json_t *object, const char *meta)
{
    Builder line = dump(arena, object, JSON_REAL_PRECISION(12));
    if (meta) {
        line.length--;
        builder_format(&line, ",\"meta\":%s}", meta);
    }
    builder_add_char(&line, '\n');
    return builder_text(&line);
}

json_t *put_object(json_t *parent, const char *key)
{
    json_t *child = json_object();
    put(parent, key, child);
    return child;
}

json_t *put_array(json_t *parent, const char *key)
{
    json_t *child = json_array();
    put(parent, key, child);
    return child;
}

json_t *append_object(json_t *array)
{
    json_t *child = json_object();
    append(array, child);
    return child;
}

void put_flag(json_t *object, const char *key, bool is_set)
{
    if (is_set)
        put(object, key, json_true());
}

json_t *pack(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *value = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    return memory_or_exit(value);
}

const char *string_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *string = json_string_value(value);
    return string && strlen(string) == json_string_length(value) ? string : "";
}
