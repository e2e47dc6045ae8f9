#include "store/guard/guard.h"

#include "base/path.h"
#include "base/units.h"

#include <sodium.h>

/* What was pinned after the baseline was taken may be another run's doing, so that is still swept. */
static bool note_pins(Arena *arena, Guard *guard, Watched *watched, const Inventory *present, Error *error)
{
    FOR_EACH (each, present->files) {
        const Guarded *old = map_get(&watched->baseline.inventory.by_path, (*each)->path);
        if ((*each)->is_pinned)
            LIST_ADD(arena, &guard->pins.paths, (*each)->path);
        if ((*each)->is_pinned && old && old->is_pinned && watched->scope.has_mounts)
            LIST_ADD(arena, &watched->read_only, (*each)->path);
    }
    return !present->is_cut ||
           fail(error,
                "%s has too many git folders, hooks or settings to guard; --include-hooks runs without the guard",
                watched->scope.root);
}

static Watched *add_watched(Arena *arena, const GuardRequest *request, Guard *guard, GuardScope scope)
{
    scope.has_mounts = request->has_mounts;
    scope.watcher = guard->watcher;
    size_t place = LIST_ADD(arena, &guard->watched, (Watched){scope, {.file = -1}, {.lock = -1}});
    Watched *watched = &guard->watched.items[place];
    FOR_EACH (path, request->read_only)
        if (request->has_mounts && !path_within(scope.root, *path))
            LIST_ADD(arena, &watched->read_only, *path);
    return watched;
}

static bool watch_given(Arena *arena, const GuardRequest *request, GuardScope scope, Guard *guard, Error *error)
{
    FOR_EACH (root, request->roots)
        if (!equal(root->path, scope.root))
            LIST_ADD(arena, &scope.exempt, root->path);
    Watched *watched = add_watched(arena, request, guard, scope);
    if (request->has_mounts && !request->is_dry_run &&
        !placeholder_hold(arena, scope.root, scope.given, &watched->placeholder, error))
        return false;
    if (watched->placeholder.path)
        LIST_ADD(arena, &guard->pins.placeholders, watched->placeholder.path);
    /* With mounts no run can have changed the path, so there is nothing to share. watch_root warns of a failure. */
    Inventory present;
    watched->is_shared = baseline_join(arena, request->has_mounts ? NULL : request->store, &watched->scope,
                                       (StringList){0}, &watched->baseline, &present);
    return note_pins(arena, guard, watched, &present, error);
}

static bool watch_root(Arena *arena, const GuardRequest *request, const GuardRoot *root, Guard *guard,
                       StringList *warnings, Error *error)
{
    Inventory present;
    StringList guarded = {guard->pins.paths.items, guard->pins.given_count};
    Watched *watched =
        add_watched(arena, request, guard, (GuardScope){root->path, request->home, root->folders.with_git});
    watched->is_shared =
        baseline_join(arena, request->store, &watched->scope, root->folders.all, &watched->baseline, &present);
    if (!watched->is_shared && !request->is_dry_run)
        LIST_ADD(arena, warnings,
                 "the scratch folder cannot be written, so runs that overlap can hide a new hook or git setting from "
                 "each other; set scratch-folder in a policy's [jail] section");
    watched->scope.folders = watched->baseline.folders;
    FOR_EACH (path, guarded)
        if (request->has_mounts && !path_within(root->path, *path))
            LIST_ADD(arena, &watched->read_only, *path);
    return note_pins(arena, guard, watched, &present, error);
}

bool guard_open(Arena *arena, const GuardRequest *request, Guard *guard, StringList *warnings, Error *error)
{
    guard->state = request->state;
    FOR_EACH (root, request->roots) {
        FOR_EACH (given, request->given)
            if (!watch_given(arena, request, (GuardScope){root->path, .given = *given}, guard, error))
                return false;
        FOR_EACH (path, request->policies)
            if (!watch_given(arena, request, (GuardScope){root->path, .given = *path, .is_policy = true}, guard, error))
                return false;
    }
    guard->pins.given_count = guard->pins.paths.count;
    FOR_EACH (root, request->roots)
        if (!request->includes_hooks && !watch_root(arena, request, root, guard, warnings, error))
            return false;
    return true;
}

Sweep guard_sweep(Arena *arena, const Guard *guard)
{
    Sweep sweep = {arena};
    if (guard->state)
        sweep.folder = arena_format(arena, "%s/" SET_ASIDE "/%.10s-%08x", guard->state,
                                    format_time(arena, calendar_now()), randombytes_random());
    FOR_EACH (watched, guard->watched) {
        GuardScope scope = watched->scope;
        scope.watcher = guard->watcher;
        sweep_root(&sweep, &scope, &watched->baseline.inventory, watched->read_only);
    }
    return sweep;
}

void guard_close(Guard *guard)
{
    FOR_EACH (watched, guard->watched) {
        baseline_leave(&watched->baseline);
        placeholder_release(&watched->placeholder);
    }
    guard->watched.count = 0;
}
