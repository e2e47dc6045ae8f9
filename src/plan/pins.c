#include "plan/pins.h"

#include "base/path.h"

static void pin_guarded(Planner *planner)
{
    const GuardPins *pins = &planner->request->pins;
    FOR_EACH (path, pins->paths)
        if (plan_can_replace(planner, *path))
            plan_mount(planner, (Mount){.kind = MOUNT_PIN,
                                        .target = *path,
                                        .is_run_by_host = path >= pins->paths.items + pins->given_count});
}

/* Even without hooks to pin in it, .git must not be swapped for a folder that was prepared elsewhere. */
static void pin_git_folder(Planner *planner)
{
    struct stat status;
    const char *workspace = planner->prepared->workspace;
    const char *git =
        planner->policy->workspace_mode == WORKSPACE_RW ? path_resolve(planner->arena, workspace, ".git") : NULL;
    if (git && lstat(git, &status) == 0 && S_ISDIR(status.st_mode) && plan_can_replace(planner, git))
        plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = git, .writable = true});
}

/* Not before the masks: those pass over whatever lies in a read-only pin, and a payload can make any folder a venv. */
static void pin_venvs(Planner *planner)
{
    FOR_EACH (venv, planner->kept_venvs)
        if (plan_shows(planner, *venv))
            plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = *venv});
}

/* A mount point cannot be renamed, but a folder above it can, and that would swap what the host has at its path. */
static void pin_folders_above_mounts(Planner *planner)
{
    for (size_t index = 0, count = planner->mounts.count; index < count; index++) {
        const Mount mount = planner->mounts.items[index];
        if (mount.kind != MOUNT_HOST && mount.kind != MOUNT_MASK && mount.kind != MOUNT_PIN)
            continue;
        for (const char *folder = path_parent(planner->arena, mount.target); !equal(folder, "/");
             folder = path_parent(planner->arena, folder))
            if (plan_can_replace(planner, folder))
                plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = folder, .writable = true});
    }
}

void plan_pins(Planner *planner)
{
    pin_git_folder(planner);
    pin_guarded(planner);
    pin_venvs(planner);
    pin_folders_above_mounts(planner);
}
