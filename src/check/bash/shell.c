#include "check/bash/shell.h"

#include "check/nested.h"

const StringList *shell_lookup(Shell *shell, const char *name)
{
    const Variable *chosen = NULL;
    unsigned count = 0;
    checker_work(shell->checker, strlen(name));
    for (const Variable *variable = map_get(&shell->variables, name); variable; variable = variable->otherwise)
        if (count++ <= shell->variant)
            chosen = variable;
    if (count > shell->variants)
        shell->variants = count;
    return chosen ? &chosen->elements : NULL;
}

const char *shell_scalar(Shell *shell, const char *name)
{
    const StringList *elements = shell_lookup(shell, name);
    if (!elements)
        return NULL;
    return elements->count ? elements->items[0] : "";
}

static void store(Shell *shell, const char *name, const Variable *variable)
{
    map_put(shell->arena, &shell->variables, name, (void *)variable);
}

static bool is_same(StringList a, StringList b)
{
    return a.count == b.count && (a.items == b.items || (a.count == 1 && equal(a.items[0], b.items[0])));
}

/* The alternatives of `first`, then those of `second`, without doubles and as many as there is room for. */
static const Variable *combine(Shell *shell, const Variable *first, const Variable *second)
{
    Variable *combined = arena_alloc(shell->arena, ALTERNATIVES_MAX, sizeof *combined);
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        for (const Variable *next = side ? second : first; next && count < ALTERNATIVES_MAX; next = next->otherwise) {
            size_t same = 0;
            while (same < count && !is_same(combined[same].elements, next->elements))
                same++;
            if (same < count)
                continue;
            if (count)
                combined[count - 1].otherwise = &combined[count];
            combined[count++].elements = next->elements;
        }
    }
    return count ? combined : NULL;
}

void shell_set_array(Shell *shell, const char *name, StringList elements)
{
    const Variable *before = map_get(&shell->variables, name);
    Variable *variable = NEW(shell->arena, Variable);
    variable->elements = list_from(elements, 0);
    LIST_ADD(shell->arena, &shell->changes, (Change){name, before});
    /* A later variant of an assignment adds to what the first one stored. */
    store(shell, name, shell->variant ? combine(shell, before, variable) : variable);
}

void shell_set(Shell *shell, const char *name, const char *value)
{
    StringList elements = {0};
    LIST_ADD(shell->arena, &elements, value);
    shell_set_array(shell, name, elements);
}

void shell_export(Shell *shell, const char *name)
{
    if (shell->exported.count < EXPORTED_MAX && !list_contains(shell->exported, name))
        LIST_ADD(shell->arena, &shell->exported, name);
}

Surroundings shell_surroundings(Shell *shell)
{
    Surroundings around = shell->around;
    around.environment = NULL;
    FOR_EACH (name, shell->exported) {
        const char *value = shell_scalar(shell, *name);
        if (value)
            export_variable(shell->checker, &around, *name, value);
    }
    return around;
}

void shell_undo(Shell *shell, size_t mark)
{
    while (shell->changes.count > mark) {
        const Change *change = &shell->changes.items[--shell->changes.count];
        store(shell, change->name, change->before);
    }
}

void shell_merge(Shell *shell, size_t mark)
{
    Map merged = {0};
    size_t kept = mark;
    for (size_t index = mark; index < shell->changes.count; index++) {
        Change change = shell->changes.items[index];
        if (map_get(&merged, change.name))
            continue;
        map_put(shell->arena, &merged, change.name, shell);
        shell->changes.items[kept++] = change;
        if (change.before)
            store(shell, change.name, combine(shell, map_get(&shell->variables, change.name), change.before));
    }
    shell->changes.count = kept;
}
