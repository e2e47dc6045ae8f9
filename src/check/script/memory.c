/*
 * The text is a run of fields, each a letter, a length, a colon and that many bytes. An entry is one field for its
 * kind and name, followed by a value if it has one. A value is one field, followed by its items or its receiver.
 */
#include "check/script/memory.h"

#include "check/script/values.h"

#include <stdlib.h>

enum { ENTRY_BYTES_MAX = 8192, VALUE_DEPTH_MAX = 4 };

enum {
    BINDING = 'b',
    HIDDEN = 'h', /* a library name that the last cell bound anew, unless it failed before that */
    IMPORT = 'i',
    STAR_IMPORT = 's',
    KEYED_ITEM = 'k',
    ITEM = 'e',
    END_OF_ITEMS = 'z',
    FIRST_VALUE_KIND = 'A',
};

/* The dangerous names that need no import. */
static const char BUILT_IN_NAMES[] = "eval exec open __import__ fetch Function process require";

static bool is_library_name(const Value *value)
{
    return value && value->kind == VALUE_NAME && !strchr(value->text, '(');
}

static bool has_items(const Value *value)
{
    return value->kind == VALUE_LIST || value->kind == VALUE_RECORD;
}

static void add_field(Builder *out, int letter, Text text)
{
    builder_format(out, "%c%zu:", letter, text.length);
    builder_add(out, text);
}

static Text text_of_value(const Value *value)
{
    if (value->definition)
        return value->definition->text;
    return text_of(value->text ? value->text : "");
}

/* Returns false if the entry in `out` has grown too long. */
static bool add_value(Script *script, Builder *out, const Value *value, unsigned depth)
{
    if (depth > VALUE_DEPTH_MAX || (value->kind == VALUE_FUNCTION && value->closure != script->scope))
        value = script->unknown;
    Text text = text_of_value(value);
    if (out->length + text.length > ENTRY_BYTES_MAX)
        return false;
    add_field(out, FIRST_VALUE_KIND + (int)value->kind, text);
    if (value->kind == VALUE_METHOD)
        return add_value(script, out, value->receiver, depth + 1);
    if (!has_items(value))
        return true;
    FOR_EACH (item, value->items) {
        add_field(out, item->key ? KEYED_ITEM : ITEM, text_of(item->key ? item->key : ""));
        if (!add_value(script, out, item->value, depth + 1))
            return false;
    }
    add_field(out, END_OF_ITEMS, text_of(""));
    return true;
}

/* `value` may be NULL. */
static void add_entry(Script *script, Builder *out, int letter, const char *name, const Value *value)
{
    if (out->length + strlen(name) >= CELL_MEMORY_MAX)
        return;
    Builder entry = {.arena = script->arena};
    add_field(&entry, letter, text_of(name));
    size_t name_end = entry.length;
    if (value && !add_value(script, &entry, value, 0)) {
        entry.length = name_end;
        add_field(&entry, FIRST_VALUE_KIND + (is_text(value) ? VALUE_STRING : VALUE_UNKNOWN),
                  text_of(is_text(value) ? derived_from(value->text) : ""));
    }
    checker_work(script->checker, entry.length);
    if (out->length + entry.length <= CELL_MEMORY_MAX)
        builder_add(out, builder_text(&entry));
}

static bool is_first_time(Script *script, Map *seen, const char *name)
{
    bool is_first = !map_get(seen, name);
    map_put(script->arena, seen, name, script);
    return is_first;
}

/* The names of the outermost scope, each once, the most recently bound first. */
static StringList names_by_age(Script *script)
{
    StringList names = {0};
    Map seen = {0};
    for (size_t index = script->bound_names.count; index--;)
        if (is_first_time(script, &seen, script->bound_names.items[index]))
            LIST_ADD(script->arena, &names, script->bound_names.items[index]);
    FOR_EACH (name, script->recalled.names)
        if (is_first_time(script, &seen, *name))
            LIST_ADD(script->arena, &names, *name);
    return names;
}

static void add_library_names(Script *script, Builder *out, StringList names)
{
    FOR_EACH (name, names) {
        const Value *value = look_up(script, *name);
        const Value *before = map_get(&script->recalled.values, *name);
        if (is_library_name(value))
            add_entry(script, out, BINDING, *name, value);
        else if (is_library_name(before))
            add_entry(script, out, HIDDEN, *name, before);
        else if (!before && is_word_in(*name, BUILT_IN_NAMES))
            add_entry(script, out, HIDDEN, *name, script->unknown);
    }
}

const char *memorize(Script *script)
{
    Builder out = {.arena = script->arena};
    StringList names = names_by_age(script);
    FOR_EACH (module, script->star_imports)
        add_entry(script, &out, STAR_IMPORT, *module, NULL);
    add_library_names(script, &out, names);

    Map seen = {0};
    FOR_EACH (import, script->imports)
        if (is_first_time(script, &seen, import->module))
            add_entry(script, &out, IMPORT, import->module, NULL);
    FOR_EACH (module, script->recalled.imports)
        if (is_first_time(script, &seen, *module))
            add_entry(script, &out, IMPORT, *module, NULL);

    FOR_EACH (name, names) {
        const Value *value = look_up(script, *name);
        if (value && !is_library_name(value))
            add_entry(script, &out, BINDING, *name, value);
    }
    return builder_string(&out);
}

/* Returns the field's letter, or 0 at the end. `rest` is part of a string. */
static int take_field(Script *script, Text *rest, const char **text)
{
    char *colon = NULL;
    size_t length = rest->length ? strtoul(rest->start + 1, &colon, 10) : 0;
    if (!colon || *colon != ':' || length > (size_t)(text_end(*rest) - colon - 1)) {
        *rest = text_of("");
        return 0;
    }
    int letter = (unsigned char)*rest->start;
    *text = arena_copy(script->arena, colon + 1, length);
    *rest = text_between(colon + 1 + length, text_end(*rest));
    return letter;
}

static Value *take_value(Script *script, Text *rest, unsigned depth)
{
    const char *text = "";
    int kind = take_field(script, rest, &text) - FIRST_VALUE_KIND;
    if (kind <= VALUE_UNKNOWN || kind > VALUE_FUNCTION || depth > VALUE_DEPTH_MAX)
        return script->unknown;
    Value *value = new_value(script, (ValueKind)kind, text);
    if (kind == VALUE_FUNCTION)
        value->closure = script->scope;
    if (kind == VALUE_METHOD)
        value->receiver = take_value(script, rest, depth + 1);
    if (!has_items(value))
        return value;
    value->text = NULL;
    for (int letter; (letter = take_field(script, rest, &text)) == KEYED_ITEM || letter == ITEM;)
        add_item(script, value, letter == KEYED_ITEM || kind == VALUE_RECORD ? text : NULL,
                 take_value(script, rest, depth + 1));
    return value;
}

static void recall_binding(Script *script, const char *name, Value *value)
{
    LIST_ADD(script->arena, &script->recalled.names, name);
    map_put(script->arena, &script->recalled.values, name, value);
    map_put(script->arena, &script->scope->names, name, value);
}

void recall(Script *script, const CellMemory *memory)
{
    Text rest = text_of(memory->text ? memory->text : "");
    Map seen = {0};
    const char *name = "";
    for (int letter; (letter = take_field(script, &rest, &name));) {
        if (letter == IMPORT || letter == STAR_IMPORT) {
            LIST_ADD(script->arena, letter == IMPORT ? &script->recalled.imports : &script->star_imports, name);
            continue;
        }
        /* A hidden name comes before the binding that hides it. */
        Value *value = take_value(script, &rest, 0);
        if ((letter == BINDING || memory->has_failed) && is_first_time(script, &seen, name))
            recall_binding(script, name, letter == HIDDEN && value == script->unknown ? NULL : value);
    }
}

bool parse_recalled_function(Script *script, Value *function)
{
    Language language = script->language->language;
    bool is_statement = language == LANGUAGE_PYTHON && !starts_with(function->text, "lambda");
    const char *source = is_statement ? function->text : arena_format(script->arena, "(%s)", function->text);
    SyntaxError error;
    checker_work(script->checker, WORK_PER_PARSE + WORK_PER_PARSED_BYTE * strlen(source));
    const Node *node = syntax_parse(script->arena, language, text_of(source), &error);
    while (node && !node_field(node, "body"))
        node = node->first;
    function->definition = node;
    return node;
}
