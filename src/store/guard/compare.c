/* Which differences between two inventories matter. */
#include "store/git/harmless.h"
#include "store/guard/inventory.h"

const Guarded *guarded_before(const Inventory *earlier, const Guarded *file)
{
    const Guarded *old = map_get(&earlier->by_path, file->path);
    return old && (old->is_own || !file->is_own) ? old : NULL;
}

/* For each key, a text of all its values in their order. */
static Map values_by_key(Arena *arena, GitSettings settings)
{
    Map values = {0};
    FOR_EACH (setting, settings) {
        Builder *list = map_get(&values, setting->key);
        if (!list)
            map_put(arena, &values, setting->key, list = NEW(arena, Builder));
        list->arena = arena;
        builder_format(list, "%zu:%s", setting->value ? strlen(setting->value) + 1 : 0,
                       setting->value ? setting->value : "");
    }
    return values;
}

static StringList changed_keys(Arena *arena, GitSettings before, GitSettings after)
{
    Map old_values = values_by_key(arena, before);
    Map new_values = values_by_key(arena, after);
    Map seen = {0};
    StringList keys = {0};
    for (size_t index = 0; index < after.count + before.count; index++) {
        const char *key = index < after.count ? after.items[index].key : before.items[index - after.count].key;
        const Builder *old = map_get(&old_values, key);
        const Builder *new = map_get(&new_values, key);
        bool is_changed = new ? !old || !equal(old->bytes, new->bytes) : !git_key_may_be_removed(key);
        if (is_changed && !map_get(&seen, key))
            LIST_ADD(arena, &keys, key);
        map_put(arena, &seen, key, &seen);
    }
    return keys;
}

bool guarded_offends(Arena *arena, const Inventory *earlier, const Guarded *file, StringList *keys)
{
    const Guarded *old = guarded_before(earlier, file);
    *keys = (StringList){0};
    /* The same text can stop being harmless, when a path in it comes to lead elsewhere. */
    bool is_same = old && equal(old->digest, file->digest);
    if (is_same && (old->kind != GUARDED_SETTINGS || file->kind != GUARDED_SETTINGS))
        return false;
    if (file->kind != GUARDED_SETTINGS)
        return file->kind != GUARDED_ROUTE || (old && old->kind == GUARDED_FILE);
    *keys = changed_keys(arena, old ? old->unsafe : (GitSettings){0}, file->unsafe);
    return keys->count;
}

const char *guarded_reason(Arena *arena, const Guarded *file, StringList keys)
{
    enum { KEYS_NAMED = 5 };
    if (file->kind == GUARDED_LOCKED)
        return "its mode could hide files that the host runs";
    if (file->kind == GUARDED_NAME)
        return "git could take the folder for a repository because of it";
    if (S_ISLNK(file->mode))
        return "the host would run or overwrite what this link leads to";
    bool has_more = keys.count > KEYS_NAMED;
    keys.count = has_more ? KEYS_NAMED : keys.count;
    if (!keys.count)
        return "the host would run it, or what it names";
    return arena_format(arena, "the git setting%s %s%s %s not known to be harmless", keys.count > 1 ? "s" : "",
                        list_join(arena, keys, ", "), has_more ? " and more" : "", keys.count > 1 ? "are" : "is");
}

bool guarded_is_missed(const View *view, const Inventory *now, const Guarded *earlier)
{
    struct stat status;
    bool matters = earlier->kind == GUARDED_FILE || (earlier->kind == GUARDED_SETTINGS && earlier->unsafe.count);
    return matters && (!*earlier->repository || map_get(&now->repositories, earlier->repository)) &&
           !view_status(view, earlier->path, &status);
}

bool guarded_came_through(const Guarded *file, const Map *routes)
{
    for (const Guarded *route = file->route; route; route = route->route)
        if (map_get(routes, route->path))
            return true;
    return false;
}
