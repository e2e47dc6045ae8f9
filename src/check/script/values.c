#include "check/script/values.h"

Value *new_value(Script *script, ValueKind kind, const char *text)
{
    Value *value = NEW(script->arena, Value);
    value->kind = kind;
    value->text = text;
    return value;
}

void add_item(Script *script, Value *container, const char *key, Value *value)
{
    LIST_ADD(script->arena, &container->items, (Item){key, value});
}

bool is_text(const Value *value)
{
    return value->kind == VALUE_STRING || value->kind == VALUE_PATH;
}

const char *value_text(const Value *value)
{
    if (value->kind == VALUE_NAME && is_word_in(value->text, "sys.executable process.execPath"))
        return *value->text == 's' ? "python3" : "node";
    return is_text(value) ? value->text : UNKNOWN;
}

StringList value_words(Script *script, const Value *list)
{
    StringList words = {0};
    if (list->kind != VALUE_LIST || !checker_spend(script->checker, list->items.count)) {
        LIST_ADD(script->arena, &words, value_text(list));
        return words;
    }
    FOR_EACH (item, list->items)
        if (!item->key)
            LIST_ADD(script->arena, &words, value_text(item->value));
    FOR_EACH (word, words)
        checker_work(script->checker, strlen(*word));
    return words;
}

Value *argument(Script *script, const Value *arguments, size_t position, const char *keywords)
{
    if (position < arguments->items.count && !arguments->items.items[position].key)
        return arguments->items.items[position].value;
    if (!*keywords)
        return script->unknown;
    checker_work(script->checker, arguments->items.count);
    FOR_EACH (item, arguments->items)
        if (item->key && is_word_in(item->key, keywords))
            return item->value;
    return script->unknown;
}

Value *option_argument(const Value *arguments, const char *key)
{
    FOR_EACH (item, arguments->items) {
        if (item->key && equal(item->key, key))
            return item->value;
        if (!item->key && item->value->kind == VALUE_RECORD)
            FOR_EACH (option, item->value->items)
                if (equal(option->key, key))
                    return option->value;
    }
    return NULL;
}

/* A value counts as true unless it is known to be false. */
bool is_true(const Value *value)
{
    return value && !(is_text(value) && (!*value->text || is_word_in(value->text, "False false None null 0")));
}

void add_spread(Script *script, Value *list, const Value *part)
{
    if (part->kind != VALUE_LIST || !checker_spend(script->checker, part->items.count * sizeof(Item))) {
        add_item(script, list, NULL, script->unknown);
        return;
    }
    FOR_EACH (item, part->items)
        add_item(script, list, NULL, item->value);
}

Value *environment_value(Script *script, const char *name)
{
    for (const Exported *variable = script->around.environment; variable; variable = variable->older) {
        checker_work(script->checker, 1);
        if (equal(variable->name, name))
            return new_value(script, VALUE_STRING, variable->value);
    }
    return equal(name, "HOME") ? new_value(script, VALUE_STRING, script->checker->context->home) : NULL;
}

Value *concatenate(Script *script, const Value *left, const Value *right)
{
    if (left->kind == VALUE_LIST || right->kind == VALUE_LIST) {
        Value *joined = new_value(script, VALUE_LIST, NULL);
        add_spread(script, joined, left);
        add_spread(script, joined, right);
        return joined;
    }
    if ((!is_text(left) && !is_text(right)) ||
        !checker_spend(script->checker, strlen(value_text(left)) + strlen(value_text(right))))
        return script->unknown;
    return new_value(script, VALUE_STRING, arena_format(script->arena, "%s%s", value_text(left), value_text(right)));
}

const char *join_path(Script *script, const char *folder, const char *path)
{
    if (!*folder || *path == '/')
        return path;
    if (!checker_spend(script->checker, strlen(folder) + strlen(path)))
        return UNKNOWN;
    return arena_format(script->arena, "%s/%s", folder, path);
}
