#include "plan/replan.h"

#include "base/path.h"
#include "plan/layout.h"
#include "plan/masks.h"
#include "plan/pins.h"

#include <stdlib.h>

/* A new search decides about these. Others, as in a toolchain, stay. */
static bool is_searched_mask(const PlanRequest *request, const Mount *mount)
{
    FOR_EACH (search, request->searches)
        if (mount->is_secret && path_within(mount->target, search->folder))
            return true;
    return false;
}

static Text ignored_lines(MountList mounts)
{
    const Mount *file = mount_around(mounts, JAIL_GIT_IGNORE, true);
    return file && file->kind == MOUNT_FILE ? file->content : text_of("");
}

/* The caller's own ignore file has the same lines at its end. */
static void renew_ignore_files(Arena *arena, const JailPlan *built, Text lines, MountList *masks)
{
    Text old = ignored_lines(built->mounts);
    FOR_EACH (mount, built->mounts) {
        Mount file = *mount;
        size_t kept = file.content.length - old.length;
        if (file.kind != MOUNT_FILE || !old.length || file.content.length < old.length ||
            memcmp(file.content.start + kept, old.start, old.length) != 0)
            continue;
        Builder content = {.arena = arena};
        builder_add(&content, (Text){file.content.start, kept});
        builder_add(&content, lines);
        file.content = builder_text(&content);
        LIST_ADD(arena, masks, file);
    }
}

bool replan_masks(Arena *arena, const PlanRequest *request, const JailPlan *built, MountList *masks,
                  StringList *warnings, Error *error)
{
    Planner planner = {arena, request->prepared, request->policy, request, {0}, warnings};
    planner.has_history = built->has_history;
    FOR_EACH (mount, built->mounts)
        if (mount->kind != MOUNT_MASK && mount->kind != MOUNT_PIN)
            LIST_ADD(arena, &planner.mounts, *mount);
    if (!plan_masks(&planner, error))
        return false;
    FOR_EACH (mount, planner.mounts)
        if (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN)
            LIST_ADD(arena, masks, *mount);
    renew_ignore_files(arena, built, ignored_lines(planner.mounts), masks);
    return true;
}

static int compare_targets(const void *first, const void *second)
{
    return strcmp(((const Mount *)first)->target, ((const Mount *)second)->target);
}

MountList replan_pins(Arena *arena, const PlanRequest *request, const JailPlan *built, MountList masks)
{
    Planner planner = {arena, request->prepared, request->policy, request};
    MountList shown = {0};
    FOR_EACH (mount, built->mounts)
        if (!is_searched_mask(request, mount))
            LIST_ADD(arena, &planner.mounts, *mount);
    FOR_EACH (mask, masks)
        plan_mount(&planner, *mask);
    plan_pins(&planner);
    FOR_EACH (mount, planner.mounts) {
        const Mount *around = mount_around(planner.mounts, mount->target, false);
        if (!around || around->kind != MOUNT_MASK)
            LIST_ADD(arena, &shown, *mount);
    }
    if (shown.count)
        qsort(shown.items, shown.count, sizeof *shown.items, compare_targets);
    return shown;
}
