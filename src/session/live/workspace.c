#include "session/live/workspace.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/conflict.h"
#include "store/mark.h"

#include <math.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/mount.h>

/* The server answers nobody while it waits for an apply. */
#define TURN_SECONDS 3

#define IS_PARTIAL                                                                                                \
    "not every folder of the workspace can be watched (the limits are %d, and the sysctls fs.inotify.*), so the " \
    "session may miss what you change there, and a file that you both change is a conflict; a new session sees it all"

static void add_below(Arena *arena, StringList *paths, const char *path, const char *folder)
{
    if (path_within(path, folder) && !equal(path, folder))
        LIST_ADD(arena, paths, path_below(path, folder));
}

static FollowerSetup describe_follower(const LiveWorkspace *workspace)
{
    Run *run = workspace->run;
    const Storage *storage = &run->storage;
    const Sandbox *sandbox = &storage->client.sandbox;
    const Policy *policy = &storage->admission->policy;
    FollowerSetup setup = {storage->client.state,
                           sandbox->name,
                           sandbox->workspace,
                           storage->view,
                           workspace->inotify,
                           storage_own_folders(storage),
                           .rules = {policy->secret_files, policy->dependency_folders}};
    /* What is mounted in the workspace is no part of the layer. */
    FOR_EACH (mount, run->plan.mounts)
        if (mount->kind != MOUNT_PIN)
            add_below(run->arena, &setup.left_out, mount->target, run->plan.folder);
    FOR_EACH (path, storage->unmasked)
        add_below(run->arena, &setup.unmasked, *path, sandbox->workspace);
    return setup;
}

bool workspace_open(LiveWorkspace *workspace, Run *run, const char *session, Error *error)
{
    Sandbox *sandbox = &run->storage.client.sandbox;
    if (!run->storage.has_begun)
        return true;
    if (storage_is_cow(&run->storage) && *sandbox->workspace) {
        /* A private copy was made before there were watches. */
        *workspace = (LiveWorkspace){run, .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                     .compares_all = run->storage.is_copy};
        FollowerSetup setup = describe_follower(workspace);
        if (!follower_start(&workspace->follower, run->arena, sandbox->path, &setup, error))
            return false;
        if ((workspace->is_partial = setup.is_partial))
            LIST_ADD(run->arena, &run->warnings, arena_format(run->arena, IS_PARTIAL, WATCHES_MAX));
        sandbox->is_live = true;
    }
    return mark_create(sandbox, session, error);
}

/*
 * An overlay remembers what it has looked up. A remount that changes no option makes the kernel forget all of that
 * which is not in use. If it fails, the follower finds the stale files, and copies them.
 */
static void forget_lookups(const LiveWorkspace *workspace)
{
    int overlay = workspace->run->jail.handles[HANDLE_OVERLAY];
    if (overlay >= 0)
        (void)fsconfig(overlay, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
}

static void warn_of(Arena *arena, StringList *warnings, StringList paths, const char *rest)
{
    if (paths.count)
        LIST_ADD(arena, warnings,
                 arena_format(arena, "%s changed in the workspace, but %s", name_some(arena, paths), rest));
}

/* Each refresh looks at all of them again, and only the new ones are worth a warning. */
static void warn_of_shadowed(const LiveWorkspace *workspace, StringList shadowed, Arena *arena, StringList *warnings)
{
    StringList fresh = {0};
    Map known = {0};
    FOR_EACH (path, workspace->unseen)
        map_put(arena, &known, *path, &known);
    FOR_EACH (path, shadowed)
        if (!map_get(&known, *path))
            LIST_ADD(arena, &fresh, *path);
    warn_of(arena, warnings, fresh,
            arena_format(arena,
                         "the session has a change of its own there, and goes on seeing that; it is a conflict for "
                         "apply, and 'jailexec sandbox drop %s PATH' takes the workspace's version",
                         workspace->run->storage.client.sandbox.name));
}

/* Nothing says when a folder is no longer in use. */
static void remember(LiveWorkspace *workspace, const Unseen *unseen)
{
    arena_free(&workspace->arena);
    workspace->unseen = (StringList){0};
    FOR_EACH (path, unseen->shadowed)
        LIST_ADD(&workspace->arena, &workspace->unseen, arena_string(&workspace->arena, *path));
    FOR_EACH (path, unseen->held)
        LIST_ADD(&workspace->arena, &workspace->unseen, arena_string(&workspace->arena, *path));
    workspace->looks_again = unseen->held.count;
}

static void report(LiveWorkspace *workspace, const Refresh *refresh, Arena *arena, StringList *warnings)
{
    warn_of_shadowed(workspace, refresh->unseen.shadowed, arena, warnings);
    remember(workspace, &refresh->unseen);
    if (refresh->unseen.held.count)
        LIST_ADD(arena, warnings,
                 arena_format(arena,
                              "the folder %s was removed or replaced in the workspace while a job or an interpreter of "
                              "the session was in it, and is listed as empty until that has ended or left",
                              name_some(arena, refresh->unseen.held)));
    warn_of(arena, warnings, refresh->unseen.secrets,
            "may hold a secret, so the session is not shown that; a new session masks or shows it as any run does");
    warn_of(arena, warnings, refresh->unseen.failed,
            arena_format(arena, "the session cannot be shown that (%s); a new session sees it",
                         strerror(refresh->unseen.cause)));
    if (refresh->is_partial && !workspace->is_partial)
        LIST_ADD(arena, warnings, arena_format(arena, IS_PARTIAL, WATCHES_MAX));
    workspace->is_partial = refresh->is_partial;
}

void workspace_refresh(LiveWorkspace *workspace, Arena *arena, StringList *warnings)
{
    Error error;
    if (!workspace->run)
        return;
    bool has_news = workspace->compares_all || workspace->looks_again ||
                    poll(&(struct pollfd){workspace->inotify, POLLIN}, 1, 0) != 0;
    if (has_news || workspace->is_partial)
        forget_lookups(workspace);
    if (!has_news)
        return;
    const Sandbox *sandbox = &workspace->run->storage.client.sandbox;
    Refresh refresh = {workspace->unseen, workspace->compares_all};
    bool has_turn = mark_take_turn(sandbox, TURN_SECONDS, -1);
    bool is_refreshed = has_turn ? follower_refresh(&workspace->follower, arena, &refresh, &error)
                                 : fail(&error, "a 'jailexec sandbox' command is at work on '%s'", sandbox->name);
    mark_end_turn(sandbox);
    workspace->compares_all = has_turn ? !is_refreshed : workspace->compares_all;
    workspace->looks_again = !is_refreshed;
    if (is_refreshed)
        report(workspace, &refresh, arena, warnings);
    else
        LIST_ADD(
            arena, warnings,
            arena_format(arena, "this command may not see the latest changes to the workspace: %s", error.message));
}

void workspace_refresh_early(LiveWorkspace *workspace)
{
    SCOPED_ARENA arena = {0};
    StringList warnings = {0};
    Run *run = workspace->run;
    workspace_refresh(workspace, &arena, &warnings);
    FOR_EACH (warning, warnings)
        if (!list_contains(run->warnings, *warning))
            LIST_ADD(run->arena, &run->warnings, arena_string(run->arena, *warning));
}

/* A command may have taken its change back. */
void workspace_note_changes(LiveWorkspace *workspace, FileChanges changes)
{
    FOR_EACH (path, workspace->unseen)
        FOR_EACH (change, changes)
            workspace->looks_again |= equal(change->path, *path);
}

void workspace_close(LiveWorkspace *workspace, Run *run, StringList *warnings)
{
    Sandbox *sandbox = &run->storage.client.sandbox;
    if (workspace->run) {
        workspace_refresh_early(workspace);
        files_stop(&workspace->follower);
        fd_close(&workspace->inotify);
        arena_free(&workspace->arena);
    }
    if (run->storage.has_begun && sandbox->mark >= 0 && !mark_remove(sandbox, INFINITY, -1))
        LIST_ADD(run->arena, warnings, arena_format(run->arena, "cannot remove the session's mark: %m"));
}
