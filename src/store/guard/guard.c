#include "store/guard/guard.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* What was pinned after the baseline was taken may be another run's doing, so that is still swept. */
static bool note_pins(Arena *arena, Guard *guard, Watched *watched, const Inventory *present, Error *error)
{
    FOR_EACH (each, present->files) {
        const Guarded *old = map_get(&watched->baseline.inventory.by_path, (*each)->path);
        if ((*each)->is_pinned)
            LIST_ADD(arena, &guard->pins, (*each)->path);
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
    /* With mounts no run can have changed the path, so there is nothing to share. watch_root warns of a failure. */
    Inventory present;
    (void)baseline_join(arena, request->has_mounts ? NULL : request->store, &watched->scope, (StringList){0},
                        &watched->baseline, &present);
    return note_pins(arena, guard, watched, &present, error);
}

static bool watch_root(Arena *arena, const GuardRequest *request, const GuardRoot *root, Guard *guard,
                       StringList *warnings, Error *error)
{
    Inventory present;
    StringList guarded = {guard->pins.items, guard->given_pins};
    Watched *watched =
        add_watched(arena, request, guard, (GuardScope){root->path, request->home, root->folders.with_git});
    if (!baseline_join(arena, request->store, &watched->scope, root->folders.all, &watched->baseline, &present) &&
        !request->is_dry_run)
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
    FOR_EACH (root, request->roots)
        FOR_EACH (given, request->given)
            if (!watch_given(arena, request, (GuardScope){root->path, .given = *given}, guard, error))
                return false;
    guard->given_pins = guard->pins.count;
    FOR_EACH (root, request->roots)
        if (!request->includes_hooks && !watch_root(arena, request, root, guard, warnings, error))
            return false;
    return true;
}

Sweep guard_sweep(Arena *arena, const Guard *guard)
{
    Sweep sweep = {arena};
    if (guard->state)
        sweep.folder = arena_format(arena, "%s/set-aside/%.10s-%08x", guard->state, format_time(arena, calendar_now()),
                                    randombytes_random());
    FOR_EACH (watched, guard->watched)
        sweep_root(&sweep, &watched->scope, &watched->baseline.inventory, watched->read_only);
    return sweep;
}

static void release(Guard *guard)
{
    FOR_EACH (watched, guard->watched) {
        baseline_leave(&watched->baseline);
        placeholder_release(&watched->placeholder);
    }
    guard->watched.count = 0;
}

/* A client that ends a command kills its process group, and some kill all its descendants. */
static _Noreturn void clean_up_after_kill(Guard *guard, int lifeline, int init, bool becomes_orphan)
{
    SCOPED_ARENA arena = {0};
    LIST_OF(int) kept = {0};
    LIST_ADD(&arena, &kept, lifeline);
    LIST_ADD(&arena, &kept, init);
    FOR_EACH (watched, guard->watched) {
        LIST_ADD(&arena, &kept, watched->baseline.file);
        LIST_ADD(&arena, &kept, watched->placeholder.lock);
    }
    if (setsid() < 0 || !close_all_but(kept.items, kept.count))
        _exit(EXIT_FAILURE);
    pid_t orphan = becomes_orphan ? fork() : 0;
    if (orphan < 0)
        _exit(EXIT_FAILURE);
    if (orphan > 0 || read_exactly(lifeline, &(char){0}, 1))
        _exit(EXIT_SUCCESS);
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){init, POLLIN}, 1, -1)) < 0)
        _exit(EXIT_FAILURE);
    guard_sweep(&arena, guard);
    release(guard);
    _exit(EXIT_SUCCESS);
}

bool guard_start_cleaner(Guard *guard, pid_t init, Error *error)
{
    int ends[2];
    if (!guard->watched.count)
        return true;
    SCOPED_FD jail = pidfd_open(init, 0);
    if (jail < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start the guard's cleaner");
    SCOPED_FD ours = ends[0];
    SCOPED_FD theirs = ends[1];
    /* A container may have no init that reaps orphans, so only runs with --guard, as under a hook, make one. */
    bool becomes_orphan = guard->watched.items[0].scope.given;
    pid_t child = fork();
    if (child == 0)
        clean_up_after_kill(guard, theirs, jail, becomes_orphan);
    if (child < 0 || (becomes_orphan && await_child(child) != 0))
        return fail_errno(error, "cannot start the guard's cleaner");
    guard->cleaner = becomes_orphan ? 0 : child;
    guard->lifeline = fd_take(&ours);
    guard->has_cleaner = true;
    return true;
}

void guard_close(Guard *guard)
{
    /* A cleaner that has died already needs no word. */
    if (guard->has_cleaner) {
        (void)send_with_fds(guard->lifeline, text_of("!"), NULL, 0);
        fd_close(&guard->lifeline);
    }
    release(guard);
    if (guard->cleaner && await_child(guard->cleaner) < 0)
        warn_user("cannot wait for the guard's cleaner: %m");
    *guard = (Guard){0};
}
