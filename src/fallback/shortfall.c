#include "fallback/shortfall.h"

#include "base/path.h"

static const Mount *writable_around(const Planner *planner, const char *path)
{
    FOR_EACH (mount, planner->mounts)
        if (mount->kind == MOUNT_HOST && mount->writable && path_within(path, mount->target) &&
            !equal(path, mount->target))
            return mount;
    return NULL;
}

static bool is_asked_for(const Planner *planner, const char *path)
{
    FOR_EACH (given, planner->prepared->masked) {
        const char *real = path_real(planner->arena, *given);
        if (real && equal(real, path))
            return true;
    }
    return false;
}

void warn_of_exposed(Arena *arena, StringList paths, StringList *warnings)
{
    if (paths.count)
        LIST_ADD(
            arena, warnings,
            arena_format(
                arena,
                "without namespaces, these are guarded only against accidents, as they lie in a writable folder: %s",
                list_join(arena, paths, ", ")));
}

bool plan_shortfall(Planner *planner, Error *error)
{
    const char *state = planner->prepared->state;
    StringList exposed = {0};
    FOR_EACH (mount, planner->mounts) {
        bool protects =
            mount->kind == MOUNT_MASK || (!mount->writable && (mount->kind == MOUNT_PIN || mount->kind == MOUNT_HOST));
        const Mount *around = protects ? writable_around(planner, mount->target) : NULL;
        if (!around)
            continue;
        bool is_ours = (state && equal(mount->target, state)) || equal(mount->target, planner->request->scratch_home);
        if (is_ours || is_asked_for(planner, mount->target))
            return fail(error, "without namespaces, %s cannot be hidden inside the writable %s; %s", mount->target,
                        around->target,
                        is_ours ? "name another place with --state or a policy's scratch-folder"
                                : "move it out, or use --workspace-mode cow");
        /* A guarded path needs no warning, as the sweep puts it back at the end of the run. */
        if (!list_contains(planner->request->pins.paths, mount->target))
            LIST_ADD(planner->arena, &exposed, mount->target);
    }
    warn_of_exposed(planner->arena, exposed, planner->warnings);
    return true;
}
