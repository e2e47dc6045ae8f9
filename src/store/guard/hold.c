#include "store/guard/hold.h"

#include "base/path.h"

#include <stdlib.h>

#define HOW_TO_APPLY "; --include-hooks applies it"

enum { PASSES_MAX = 32 };

void hold_dependent(Arena *arena, FileChanges changes, Map *held)
{
    Map by_path = {0};
    FOR_EACH (change, changes)
        map_put(arena, &by_path, change->path, change);
    /* A folder cannot go while something in it stays. */
    for (size_t index = changes.count; index--;) {
        const char *path = changes.items[index].path;
        const FileChange *above = map_get(held, path) ? map_get(&by_path, path_parent(arena, path)) : NULL;
        if (above && !S_ISDIR(above->after) && !map_get(held, above->path))
            map_put(arena, held, above->path, arena_format(arena, "%s must stay", path));
    }
    const FileChange *outer = NULL;
    FOR_EACH (change, changes) {
        bool is_below = outer && path_within(change->path, outer->path);
        if (is_below && !map_get(held, change->path))
            map_put(arena, held, change->path, (void *)HELD_WITH_ITS_FOLDER);
        else if (!is_below && map_get(held, change->path) && change->after)
            outer = change;
    }
}

/* The host's folders above the changes, less git's own and empty ones. */
static StringList folders_above(Arena *arena, const char *workspace, FileChanges changes)
{
    Map seen = {0};
    StringList folders = {0};
    FOR_EACH (change, changes) {
        for (const char *path = path_parent(arena, change->path); !equal(path, ".") && !map_get(&seen, path);
             path = path_parent(arena, path)) {
            SCOPED_ARENA scratch = {0};
            StringList names = {0};
            const char *folder = path_resolve(arena, workspace, path);
            map_put(arena, &seen, path, &seen);
            if (!strstr(arena_format(&scratch, "/%s/", path), "/.git/") &&
                view_list(&HOST_VIEW, &scratch, folder, &names) && names.count)
                LIST_ADD(arena, &folders, folder);
        }
    }
    return folders;
}

typedef struct {
    Arena *arena;
    const View *view;
    Map *held;
    bool has_grown;
} Holder;

/* Returns false if the sandbox has not changed that path. */
static bool hold_change(Holder *holder, const char *path, const char *reason)
{
    path = path_below(path, holder->view->workspace);
    const FileChange *change = map_get(&holder->view->changes, path);
    if (!change)
        return false;
    if (!map_get(holder->held, change->path))
        map_put(holder->arena, holder->held, change->path, arena_format(holder->arena, "%s" HOW_TO_APPLY, reason));
    holder->has_grown = true;
    return true;
}

/* Where the file itself is the host's, the change is in what leads to it, such as an index that makes it a submodule.
 */
static bool hold_offenders(Holder *holder, Arena *arena, const Inventory *before, const Inventory *after)
{
    Map dead_routes = {0};
    bool is_blamed = true;
    FOR_EACH (each, after->files) {
        const Guarded *file = *each;
        StringList keys;
        if (guarded_came_through(file, &dead_routes) || !guarded_offends(arena, before, file, &keys))
            continue;
        map_put(arena, &dead_routes, file->path, holder);
        const char *reason = guarded_reason(arena, file, keys);
        while (file && !hold_change(holder, file->path, reason)) {
            reason = arena_format(arena, "it would make the host's git obey %s", (*each)->path);
            file = file->route;
        }
        is_blamed = is_blamed && file;
    }
    FOR_EACH (each, before->files)
        if (guarded_is_missed(holder->view, after, *each))
            hold_change(holder, (*each)->path, "the host runs it, or what it names");
    return is_blamed;
}

bool guard_hold(Arena *arena, const char *workspace, int layer, FileChanges changes, Map *held, Error *error)
{
    SCOPED_ARENA scratch = {0};
    const char *home = getenv("HOME");
    GuardScope scope = {workspace, home && *home == '/' ? path_real(&scratch, home) : NULL,
                        folders_above(&scratch, workspace, changes)};
    Inventory before = take_inventory(&scratch, &HOST_VIEW, &scope);
    /* Holding a change back alters what the rest would lead to, so look again until nothing more turns up. */
    for (int pass = 0; pass < PASSES_MAX && !before.is_cut; pass++) {
        SCOPED_ARENA passing = {0};
        View view = {workspace, layer};
        Holder holder = {arena, &view, held};
        hold_dependent(arena, changes, held);
        FOR_EACH (change, changes)
            if (!map_get(held, change->path))
                view_add_change(&view, &passing, change);
        Inventory after = take_inventory(&passing, &view, &scope);
        bool is_blamed = hold_offenders(&holder, &passing, &before, &after);
        if (!holder.has_grown && is_blamed && !after.is_cut)
            return true;
        if (!holder.has_grown)
            break;
    }
    return fail(error, "cannot tell which of the changes the host would run; read them with 'sandbox diff --json', "
                       "and apply them with --include-hooks");
}
