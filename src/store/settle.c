/* After a run: gives each of its changes a base, and merges its layer down. */
#include "base/fd.h"
#include "base/path.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/notes.h"
#include "store/run.h"
#include "store/store.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>

/* A folder's time moves with its content, so it tells only where the folder's own mode differs. */
static bool has_changed_meanwhile(Sandbox *sandbox, const FileChange *change, FirstTouch touch,
                                  const struct stat *hosts)
{
    SCOPED_ARENA arena = {0};
    if (touch.signature && !equal(touch.signature, signature_of(&arena, hosts)))
        return true;
    return is_after(hosts->st_ctim, sandbox->run_start) &&
           (!S_ISDIR(hosts->st_mode) || (S_ISDIR(change->after) && !touch.signature));
}

const char *settle_base(Sandbox *sandbox, const FileChange *change)
{
    SCOPED_ARENA arena = {0};
    struct stat before;
    struct stat after;
    FirstTouch touch = first_touch_of(sandbox, &arena, change->path);
    const char *base =
        touch.content ? base_keep(sandbox, &sandbox->own, touch.content, change->path, !change->after) : NULL;
    if (base)
        return base;
    if (!subtree_status(&sandbox->host, change->path, &before))
        return errno_means_absent() && !touch.signature && !change->before
                   ? ABSENT
                   : unknown_fingerprint(sandbox->arena, change->before);
    /* The run never saw this entry: it came later, was masked, or lay hidden under an earlier change. */
    if (!change->before)
        return ABSENT;
    if ((change->before ^ before.st_mode) & S_IFMT)
        return unknown_fingerprint(sandbox->arena, change->before);
    if (!has_changed_meanwhile(sandbox, change, touch, &before))
        base = base_keep(sandbox, &sandbox->host, change->path, change->path, !change->after);
    return base && subtree_status(&sandbox->host, change->path, &after) &&
                   equal(signature_of(&arena, &before), signature_of(&arena, &after))
               ? base
               : unknown_fingerprint(sandbox->arena, before.st_mode);
}

/* For an entry that holds what its base does. It stays if it has another time, or another name in the sandbox. */
static Change settle_unchanged(Sandbox *sandbox, const FileChange *change)
{
    struct stat own;
    struct stat hosts;
    if (S_ISREG(change->after) && subtree_status(&sandbox->own, change->source, &own) &&
        subtree_status(&sandbox->host, change->path, &hosts) &&
        (is_after(own.st_mtim, hosts.st_mtim) || is_after(hosts.st_mtim, own.st_mtim) || own.st_nlink > 1))
        return (Change){change->path, signature_of(sandbox->arena, &hosts), change->after, CHANGE_TOUCHED,
                        .source = change->source};
    return (Change){change->path, ABSENT, change->after, CHANGE_NONE};
}

Change settle_change(Sandbox *sandbox, const FileChange *change, const char *base)
{
    const char *own = !change->after ? ABSENT
                      : (fingerprint_mode(base) ^ change->after) & (S_IFMT | ACCESSPERMS)
                          ? NULL
                          : fingerprint_of(&sandbox->own, change->source, change->path);
    if (!own || !equal(own, base))
        return (Change){change->path, base, change->after, CHANGE_PENDING, .source = change->source};
    const char *hosts = S_ISREG(change->after) ? fingerprint_of(&sandbox->host, change->path, change->path) : NULL;
    return hosts && equal(hosts, base) ? settle_unchanged(sandbox, change)
                                       : (Change){change->path, ABSENT, change->after, CHANGE_NONE};
}

static void leave_out(FileChanges *changes, const Map *paths)
{
    size_t kept = 0;
    FOR_EACH (change, *changes)
        if (!map_get(paths, change->path))
            changes->items[kept++] = *change;
    changes->count = kept;
}

/* Where a base is pinned, the layer is compared with that, and not with what lies below it. */
static bool add_pinned(Sandbox *sandbox, RunChanges *found)
{
    Arena *arena = sandbox->arena;
    StringList paths = {0};
    FileChanges changes = {0};
    Map pinned = {0};
    if (!read_noted_paths(sandbox, NOTE_PINNED, &paths))
        return false;
    FOR_EACH (path, paths) {
        struct stat own;
        const char *base = map_get(&pinned, *path) ? NULL : pinned_base(sandbox, arena, *path);
        if (!base)
            continue;
        const char *source = subpath(arena, SANDBOX_TOP, *path);
        bool is_there = subtree_status(&sandbox->own, source, &own);
        if (!is_there && !errno_means_absent())
            return false;
        is_there = is_there && !is_whiteout(&own);
        map_put(arena, &pinned, *path, &pinned);
        if (is_there && is_as_given(sandbox, *path, &own))
            continue;
        LIST_ADD(arena, &changes,
                 (FileChange){*path, fingerprint_mode(base), is_there ? own.st_mode : 0, is_there ? source : NULL});
    }
    leave_out(&found->changed, &pinned);
    leave_out(&found->touched, &pinned);
    FOR_EACH (change, changes)
        LIST_ADD(arena, &found->changed, *change);
    sort_changes(&found->changed);
    return true;
}

static bool find_changes(Sandbox *sandbox, RunChanges *found)
{
    Layers layers = sandbox_layers(sandbox);
    Manifest manifest = {0};
    *found = (RunChanges){0};
    if (!sandbox->is_copy)
        return overlay_changes(sandbox->arena, &layers, found) && add_pinned(sandbox, found);
    return manifest_read(sandbox->arena, sandbox->own.root, SANDBOX_MANIFEST, &manifest) &&
           copy_changes(sandbox->arena, &layers, &manifest, found) && add_pinned(sandbox, found);
}

static bool find_nameable_changes(Sandbox *sandbox, RunChanges *found, StringList *warnings)
{
    if (find_changes(sandbox, found))
        return true;
    if (errno != ENAMETOOLONG || !subtree_relock(&sandbox->own))
        return false;
    SCOPED_FD scratch = open_beneath(sandbox->own.root, SANDBOX_SCRATCH, O_PATH | O_DIRECTORY);
    LIST_ADD(sandbox->arena, warnings,
             "folders that lie too deep for any path to name were moved to the sandbox's /tmp, as too-deep-*");
    return flatten_scratch(scratch) >= 0 && find_changes(sandbox, found);
}

/* Removing or replacing a folder would take a protected path in it along. */
static bool touches_protected(const FileChange *change, StringList protected)
{
    FOR_EACH (path, protected)
        if (path_within(change->path, *path) || (path_within(*path, change->path) && !S_ISDIR(change->after)))
            return true;
    return false;
}

typedef struct {
    StringList protected;
    StringList unfinished;
    Changes updates;
    FileChanges *changed;
    const char *moved_in; /* the latest folder that the host moved into place during the run */
} Settlement;

/* Moving a folder changes no time of its content, and of its own only the time of change. */
static bool was_moved_in(Sandbox *sandbox, const FileChange *change, Settlement *settlement)
{
    SCOPED_ARENA arena = {0};
    struct stat hosts;
    bool is_below = settlement->moved_in && path_within(change->path, settlement->moved_in);
    if (sandbox->is_copy || change->after || (!is_below && !S_ISDIR(change->before)) ||
        first_touch_of(sandbox, &arena, change->path).signature)
        return false;
    if (!is_below && subtree_status(&sandbox->host, change->path, &hosts) &&
        is_after(hosts.st_ctim, sandbox->run_start) && is_after(hosts.st_ctim, hosts.st_mtim))
        settlement->moved_in = change->path;
    return is_below || settlement->moved_in == change->path;
}

/* The content is in the note of the first touch since, or still in the workspace, or nowhere. */
static const char *keep_pinned_base(Sandbox *sandbox, const FileChange *change, const char *pinned)
{
    SCOPED_ARENA arena = {0};
    const char *noted = first_touch_of(sandbox, &arena, change->path).content;
    Subtree *tree = noted ? &sandbox->own : &sandbox->host;
    const char *source = noted ? noted : change->path;
    const char *own = change->source ? fingerprint_of(&sandbox->own, change->source, change->path) : ABSENT;
    const char *found = own && equal(own, pinned) ? NULL : fingerprint_of(tree, source, change->path);
    if (found && equal(found, pinned))
        (void)base_keep(sandbox, tree, source, change->path, !change->after);
    return pinned;
}

/* Of a touched file the run saw the sandbox's copy, whatever the host did meanwhile. A private copy writes to that. */
static const char *known_base(Sandbox *sandbox, const FileChange *change, ChangeState earlier)
{
    const char *pinned = pinned_base(sandbox, sandbox->arena, change->path);
    if (pinned)
        return keep_pinned_base(sandbox, change, pinned);
    return earlier == CHANGE_TOUCHED && !sandbox->is_copy
               ? base_keep(sandbox, &sandbox->own, subpath(sandbox->arena, SANDBOX_CHANGES, change->path), change->path,
                           !change->after)
               : NULL;
}

const char *settle_first_base(Sandbox *sandbox, const FileChange *change, ChangeState earlier)
{
    const char *known = known_base(sandbox, change, earlier);
    return known ? known : settle_base(sandbox, change);
}

static const char *first_base(Sandbox *sandbox, const FileChange *change, ChangeState earlier, Settlement *settlement)
{
    const char *known = known_base(sandbox, change, earlier);
    if (known)
        return known;
    return was_moved_in(sandbox, change, settlement) ? unknown_fingerprint(sandbox->arena, change->before)
                                                     : settle_base(sandbox, change);
}

static void settle_changed(Sandbox *sandbox, const FileChange *change, Settlement *settlement)
{
    Change earlier = store_find(sandbox, change->path);
    bool has_base = earlier.state == CHANGE_PENDING;
    Change update = settle_change(sandbox, change,
                                  has_base ? earlier.base : first_base(sandbox, change, earlier.state, settlement));
    /* What a session has applied, or was given, is not worth keeping for its time. */
    if (update.state == CHANGE_TOUCHED && pinned_base(sandbox, sandbox->arena, change->path))
        update = (Change){change->path, ABSENT, change->after, CHANGE_NONE};
    update.hold = earlier.hold == HOLD_PROTECTED || touches_protected(change, settlement->protected) ? HOLD_PROTECTED
                  : list_contains(settlement->unfinished, change->path)                              ? HOLD_UNFINISHED
                                                                                                     : HOLD_NONE;
    LIST_ADD(sandbox->arena, &settlement->updates, update);
    if (has_base || update.state == CHANGE_PENDING)
        LIST_ADD(sandbox->arena, settlement->changed, *change);
}

static void settle_touched(Sandbox *sandbox, const FileChange *change, Settlement *settlement)
{
    Change earlier = store_find(sandbox, change->path);
    Change update = earlier.state == CHANGE_NONE ? settle_unchanged(sandbox, change) : earlier;
    update.source = change->source;
    if (update.state != CHANGE_NONE)
        LIST_ADD(sandbox->arena, &settlement->updates, update);
}

static bool settle_all(Sandbox *sandbox, const RunChanges *found, Settlement *settlement)
{
    if (!read_noted_paths(sandbox, NOTE_PROTECTED, &settlement->protected) ||
        !read_noted_paths(sandbox, NOTE_UNFINISHED, &settlement->unfinished))
        return false;
    FOR_EACH (change, found->changed)
        settle_changed(sandbox, change, settlement);
    FOR_EACH (change, found->touched)
        settle_touched(sandbox, change, settlement);
    return true;
}

bool sandbox_read_run(Sandbox *sandbox, Error *error)
{
    RunChanges found;
    Settlement settlement = {.changed = &(FileChanges){0}};
    if (!find_changes(sandbox, &found) || !settle_all(sandbox, &found, &settlement))
        return fail_errno(error, "cannot list the changes in the sandbox '%s'", sandbox->name);
    sandbox->unsaved = settlement.updates;
    return (subtree_relock(&sandbox->own) && subtree_relock(&sandbox->host)) || sandbox_fail(sandbox, error);
}

bool sandbox_end_run(Sandbox *sandbox, uint64_t total_bytes, FileChanges *changed, StringList *warnings, Error *error)
{
    RunChanges found;
    Settlement settlement = {.changed = changed};
    sandbox->facts.total_bytes = total_bytes;
    keep_reserve(sandbox);
    if (!find_run(sandbox))
        return facts_save(sandbox, error) && sandbox_clear_run(sandbox, error);
    if (!sandbox_is_whole(sandbox, error))
        return false;
    if (!find_nameable_changes(sandbox, &found, warnings) || !settle_all(sandbox, &found, &settlement))
        return fail_errno(error, "cannot list the changes in the sandbox '%s'", sandbox->name);
    /* Without the workspace, what the run deleted there cannot be told. */
    if (!sandbox_has_workspace(sandbox, error) || !store_update(sandbox, settlement.updates, error)) {
        sandbox->unsaved = settlement.updates;
        return false;
    }
    return ((forget_run(sandbox) && subtree_relock(&sandbox->host)) || sandbox_fail(sandbox, error)) &&
           facts_save(sandbox, error) && sandbox_clear_run(sandbox, error);
}
