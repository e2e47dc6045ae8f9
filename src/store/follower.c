#include "store/follower.h"

#include "base/fd.h"
#include "store/notes.h"
#include "store/run.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

/* In the role. Each job opens the sandbox anew, as other commands change it in between. */
static FollowerSetup following;
static Watches watches;
static Map manifest;

static bool enter(Arena *arena, Sandbox *sandbox, Error *error)
{
    return sandbox_enter(arena, &(SandboxEntry){following.state, following.name, following.workspace}, sandbox,
                         error) &&
           sandbox_has_workspace(sandbox, error) && (find_run(sandbox) || sandbox_fail(sandbox, error));
}

static int open_dropped(const Sandbox *sandbox)
{
    return openat(sandbox->own.root, NOTE_DROPPED, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static bool serve_start(Arena *arena, void *call, Error *error)
{
    SCOPED_SANDBOX sandbox = SANDBOX_CLOSED;
    FollowerSetup *setup = call;
    Manifest copied = {0};
    following = *setup;
    watches = (Watches){arena, setup->inotify, setup->left_out};
    if (!enter(arena, &sandbox, error))
        return false;
    SCOPED_FD dropped = open_dropped(&sandbox);
    if (dropped < 0 || (sandbox.is_copy && !manifest_read(arena, sandbox.own.root, SANDBOX_MANIFEST, &copied)))
        return sandbox_fail(&sandbox, error);
    FOR_EACH (entry, copied.entries)
        map_put(arena, &manifest, entry->path, entry);
    watches.is_partial = inotify_add_watch(setup->inotify, fd_path(dropped).path, IN_MODIFY) < 0;
    watch_workspace(&watches, &sandbox.host);
    setup->is_partial = watches.is_partial;
    return true;
}

static void code_setup(Codec *codec, void *call)
{
    FollowerSetup *setup = call;
    code_string(codec, &setup->state);
    code_string(codec, &setup->name);
    code_string(codec, &setup->workspace);
    code_fd(codec, &setup->view);
    code_fd(codec, &setup->inotify);
    code_strings(codec, &setup->left_out);
    code_strings(codec, &setup->unmasked);
    code_strings(codec, &setup->rules.secret_files);
    code_strings(codec, &setup->rules.skipped_names);
}

static void code_started(Codec *codec, void *call)
{
    code_bool(codec, &((FollowerSetup *)call)->is_partial);
}
FILES_JOB(START, FollowerSetup, serve_start, code_setup, code_started);

static bool take_dropped(const Sandbox *sandbox, StringList *paths)
{
    if (!read_noted_paths(sandbox, NOTE_DROPPED, paths))
        return false;
    SCOPED_FD note = paths->count ? open_dropped(sandbox) : -1;
    return !paths->count || (note >= 0 && ftruncate(note, 0) == 0);
}

static bool gather_changes(const Sandbox *sandbox, const Refresh *refresh, HostChanges *changes)
{
    StringList paths = {0};
    changes->has_overflowed = refresh->compares_all;
    if (!take_dropped(sandbox, &paths) || (watches.inotify >= 0 && !watches_read(&watches, sandbox->arena, changes)))
        return false;
    list_extend(sandbox->arena, &paths, refresh->again);
    FOR_EACH (path, paths)
        host_changes_add(sandbox->arena, changes, *path, true);
    host_changes_sort(changes);
    return true;
}

/*
 * Afterwards, each change that the host made before `now` is in the view, or its base is pinned. So the run can count
 * as begun then, and a later edit of the session's takes its base from the workspace.
 */
static bool refresh_in(Sandbox *sandbox, Refresh *refresh, Error *error)
{
    struct timespec now;
    Refresher refresher = {sandbox,
                           {sandbox->arena, following.view, .workspace = &sandbox->host},
                           &watches,
                           &manifest,
                           &following.rules,
                           following.unmasked,
                           .room = sandbox->facts.disk_limit / 2};
    if (!sandbox_is_whole(sandbox, error))
        return false;
    if (clock_gettime(CLOCK_REALTIME, &now) != 0 || !gather_changes(sandbox, refresh, &refresher.changes))
        return fail_errno(error, "cannot learn what has changed");
    refresh_view(&refresher);
    refresh->unseen = refresher.unseen;
    refresh->is_partial = watches.is_partial;
    return (subtree_relock(&refresher.view) || sandbox_fail(sandbox, error)) &&
           database_check(&sandbox->database, error) &&
           (watches.is_partial || refresher.lacks_notes || move_run_start(sandbox, now) ||
            sandbox_fail(sandbox, error));
}

static void move_into(Arena *arena, StringList *paths)
{
    StringList old = *paths;
    *paths = (StringList){0};
    FOR_EACH (path, old)
        LIST_ADD(arena, paths, arena_string(arena, *path));
}

/* The role lives for hours, so only the results outlast the job, and only until the next. */
static bool serve_refresh(Arena *lasting, void *call, Error *error)
{
    static Arena results;
    Arena arena = {0};
    Sandbox sandbox = SANDBOX_CLOSED;
    Unseen *unseen = &((Refresh *)call)->unseen;
    StringList *lists[] = {&unseen->shadowed, &unseen->held, &unseen->secrets, &unseen->failed};
    bool is_refreshed = enter(&arena, &sandbox, error) && refresh_in(&sandbox, call, error);
    (void)lasting;
    arena_free(&results);
    for (size_t index = 0; index < COUNT_OF(lists); index++)
        move_into(&results, lists[index]);
    sandbox_close(&sandbox);
    arena_free(&arena);
    return_free_memory();
    return is_refreshed;
}

static void code_refresh(Codec *codec, void *call)
{
    Refresh *refresh = call;
    code_strings(codec, &refresh->again);
    code_bool(codec, &refresh->compares_all);
}

static void code_refreshed(Codec *codec, void *call)
{
    Refresh *refresh = call;
    code_strings(codec, &refresh->unseen.shadowed);
    code_strings(codec, &refresh->unseen.held);
    code_strings(codec, &refresh->unseen.secrets);
    code_strings(codec, &refresh->unseen.failed);
    CODE_INTEGER(codec, refresh->unseen.cause);
    code_bool(codec, &refresh->is_partial);
}
FILES_JOB(REFRESH, Refresh, serve_refresh, code_refresh, code_refreshed);

bool follower_start(Files *files, Arena *arena, const char *sandbox_path, FollowerSetup *setup, Error *error)
{
    Reach reach = {{&setup->workspace, 1}, {&sandbox_path, 1}, true, setup->view, .writes_descriptor = true};
    return files_start(files, (FilesStart){reach}, error) && files_call(files, START, arena, setup, error);
}

bool follower_refresh(Files *files, Arena *arena, Refresh *refresh, Error *error)
{
    return files_call(files, REFRESH, arena, refresh, error);
}
