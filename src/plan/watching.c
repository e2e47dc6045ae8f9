#include "plan/watching.h"

/*
 * A read-only mount does not stop writes to a FIFO. Landlock does, unless it grants writing to a folder above. Then
 * only the gate can.
 */
static bool may_expose_fifos(const Planner *planner)
{
    FOR_EACH (mount, planner->mounts) {
        if (mount->kind != MOUNT_HOST || mount->writable)
            continue;
        const Mount *around = mount_around(planner->mounts, mount->target, false);
        if (planner->policy->is_root || (around && around->writable))
            return true;
    }
    return false;
}

Watching plan_watching(const Planner *planner)
{
    const Policy *policy = planner->policy;
    if (!planner->request->has_mounts || policy->watch_files == WATCH_ALWAYS ||
        (policy->watch_files == WATCH_AUTO &&
         (planner->prepared->is_recorded || planner->request->is_in_sandbox || may_expose_fifos(planner))))
        return WATCH_ALL_FILES;
    return policy->workspace_mode == WORKSPACE_COW ? WATCH_MOVES : WATCH_NO_FILES;
}

void explain_watching(const Planner *planner, Watching watching)
{
    if (planner->policy->watch_files != WATCH_NEVER)
        return;
    if (watching == WATCH_ALL_FILES)
        LIST_ADD(planner->arena, planner->warnings, "--watch-files never has no effect without namespaces");
    else if (planner->prepared->is_recorded && planner->policy->workspace_mode == WORKSPACE_RW)
        LIST_ADD(planner->arena, planner->warnings, "with --watch-files never, the result lists no changed files");
}
