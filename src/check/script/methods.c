/* Methods of strings, paths and lists, under their Python and their JavaScript names. */
#include "check/engine.h"
#include "check/script/effects.h"
#include "check/script/values.h"

#include <ctype.h>
#include <stdlib.h>

static Value *string_value(Script *script, const char *text)
{
    return new_value(script, VALUE_STRING, text);
}

static Value *field_value(Script *script, const char *field, Value *arguments, size_t *next)
{
    if (isdigit((unsigned char)*field))
        return argument(script, arguments, strtoul(field, NULL, 10), "");
    Value *named = *field ? option_argument(arguments, field) : argument(script, arguments, (*next)++, "");
    return named ? named : script->unknown;
}

Value *fill_format(Script *script, const char *format, char opener, Value *arguments)
{
    Builder filled = {.arena = script->arena};
    size_t next = 0;
    for (const char *at = format; *at;) {
        if (*at != opener || at[1] == opener) {
            builder_add_char(&filled, *at);
            at += 1 + (is_one_of(*at, opener == '%' ? "%" : "{}") && at[1] == *at);
            continue;
        }
        bool is_named = opener == '{' || at[1] == '(';
        const char *name = at + 1 + (opener == '%' && is_named);
        const char *field = arena_copy(script->arena, name, is_named ? strcspn(name, ")}!:") : 0);
        const char *text = value_text(field_value(script, field, arguments, &next));
        if (!checker_spend(script->checker, strlen(text) + arguments->items.count))
            return script->unknown;
        builder_add_string(&filled, text);
        at = name + strlen(field);
        at += strcspn(at, opener == '{' ? "}" : "sdirfx");
        at += *at != '\0';
    }
    return string_value(script, builder_string(&filled));
}

static Value *join(Script *script, const Value *list, const char *separator)
{
    StringList words = value_words(script, list);
    FOR_EACH (word, words)
        if (!checker_spend(script->checker, strlen(*word) + strlen(separator)))
            return script->unknown;
    return string_value(script, list_join(script->arena, words, separator));
}

static Value *split(Script *script, const char *text, const Value *separator)
{
    Value *list = new_value(script, VALUE_LIST, NULL);
    StringList words = list_split(script->arena, text, is_text(separator) ? separator->text : " \t\n");
    FOR_EACH (word, words)
        add_item(script, list, NULL, string_value(script, *word));
    return list;
}

static Value *call_string_method(Script *script, Value *string, const char *method, Value *arguments)
{
    const char *text = string->text;
    Value *first = argument(script, arguments, 0, "");
    if (is_word_in(method, "decode encode toString valueOf"))
        return string;
    if (!checker_spend(script->checker, strlen(text)))
        return script->unknown;
    if (equal(method, "format"))
        return fill_format(script, text, '{', arguments);
    if (equal(method, "join"))
        return join(script, first, text);
    if (equal(method, "concat"))
        return concatenate(script, string, first);
    if (equal(method, "split") && (!arguments->items.count || (is_text(first) && strlen(first->text) == 1)))
        return split(script, text, first);
    if (is_word_in(method, "strip trim") && !arguments->items.count)
        return string_value(script, text_copy(script->arena, text_trim(text_of(text))));
    if (is_word_in(method, "lower toLowerCase"))
        return string_value(script, lower_case(script->arena, text));
    if (is_word_in(method, "replace replaceAll") && is_text(first) && *first->text) {
        bool everywhere = script->language == &PYTHON || equal(method, "replaceAll");
        const char *replacement = value_text(argument(script, arguments, 1, ""));
        return string_value(script, checker_replace(script->checker, text, first->text, replacement, everywhere));
    }
    return is_foreign(text) ? string_value(script, FOREIGN) : script->unknown;
}

static Value *call_path_method(Script *script, Value *path, const char *method, Value *arguments)
{
    static const Api methods[] = {
        {"", "read_text read_bytes", effect_files, "r"},
        {"", "write_text write_bytes mkdir", effect_files, "n"},
        {"", "touch symlink_to hardlink_to", effect_files, "w"},
        {"", "unlink rmdir", effect_files, "d"},
        {"", "chmod lchmod", effect_files, "c"},
        {"", "rename replace move", effect_files, "mw"},
        {"", "open", effect_open, NULL},
        {"", "expanduser", effect_home, "path"},
        {"", "resolve absolute", effect_same, NULL},
        {"", "joinpath", effect_join, "path"},
    };
    Value *with_path = new_value(script, VALUE_LIST, NULL);
    add_item(script, with_path, NULL, path);
    FOR_EACH (item, arguments->items)
        add_item(script, with_path, item->key, item->value);
    for (const Api *api = methods; api < methods + COUNT_OF(methods); api++)
        if (is_word_in(method, api->names))
            return api->effect(script, &(ApiCall){method, api->detail, with_path});
    return NULL;
}

static Value *call_list_method(Script *script, Value *list, const char *method, Value *arguments)
{
    Value *first = argument(script, arguments, 0, "");
    if (is_word_in(method, "append push"))
        add_item(script, list, NULL, first);
    else if (equal(method, "extend"))
        list->items = concatenate(script, list, first)->items;
    else if (equal(method, "concat"))
        return concatenate(script, list, first);
    else if (equal(method, "join"))
        return join(script, list, is_text(first) ? first->text : ",");
    return NULL;
}

Value *call_method(Script *script, Value *receiver, const char *method, Value *arguments)
{
    bool only_loopback = false;
    Value *result = NULL;
    if (receiver->kind == VALUE_STRING)
        result = call_string_method(script, receiver, method, arguments);
    else if (receiver->kind == VALUE_PATH)
        result = call_path_method(script, receiver, method, arguments);
    else if (receiver->kind == VALUE_LIST)
        result = call_list_method(script, receiver, method, arguments);
    else
        result = call_by_verb(script, arena_format(script->arena, ".%s", method), arguments, &only_loopback);
    return result ? result : script->unknown;
}
