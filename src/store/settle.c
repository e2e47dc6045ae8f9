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

static bool find_changes(Sandbox *sandbox, RunChanges *found)
{
    Layers layers = sandbox_layers(sandbox);
    Manifest manifest = {0};
    *found = (RunChanges){0};
    if (!sandbox->is_copy)
        return overlay_changes(sandbox->arena, &layers, found);
    return manifest_read(sandbox->arena, sandbox->own.root, SANDBOX_MANIFEST, &manifest) &&
           copy_changes(sandbox->arena, &layers, &manifest, found);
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

/* Of a touched file the run saw the sandbox's copy, whatever the host did meanwhile. A private copy writes to that. */
static const char *first_base(Sandbox *sandbox, const FileChange *change, ChangeState earlier, Settlement *settlement)
{
    const char *seen = earlier == CHANGE_TOUCHED && !sandbox->is_copy
                           ? base_keep(sandbox, &sandbox->own, subpath(sandbox->arena, SANDBOX_CHANGES, change->path),
                                       change->path, !change->after)
                           : NULL;
    if (seen)
        return seen;
    return was_moved_in(sandbox, change, settlement) ? unknown_fingerprint(sandbox->arena, change->before)
                                                     : settle_base(sandbox, change);
}

static void settle_changed(Sandbox *sandbox, const FileChange *change, Settlement *settlement)
{
    Change earlier = store_find(sandbox, change->path);
    bool has_base = earlier.state == CHANGE_PENDING;
    Change update = settle_change(sandbox, change,
                                  has_base ? earlier.base : first_base(sandbox, change, earlier.state, settlement));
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

bool sandbox_end_run(Sandbox *sandbox, uint64_t total_bytes, FileChanges *changed, StringList *warnings, Error *error)
{
    RunChanges found;
    Settlement settlement = {.changed = changed};
    sandbox->facts.total_bytes = total_bytes;
    keep_reserve(sandbox);
    if (!find_run(sandbox))
        return facts_save(sandbox, error) && sandbox_clear_run(sandbox, error);
    if (!find_nameable_changes(sandbox, &found, warnings) ||
        !read_noted_paths(sandbox, NOTE_PROTECTED, &settlement.protected) ||
        !read_noted_paths(sandbox, NOTE_UNFINISHED, &settlement.unfinished))
        return fail_errno(error, "cannot list the changes in the sandbox '%s'", sandbox->name);
    FOR_EACH (change, found.changed)
        settle_changed(sandbox, change, &settlement);
    FOR_EACH (change, found.touched)
        settle_touched(sandbox, change, &settlement);
    /* Without the workspace, what the run deleted there cannot be told. */
    if (!sandbox_has_workspace(sandbox, error) || !store_update(sandbox, settlement.updates, error)) {
        sandbox->unsaved = settlement.updates;
        return false;
    }
    return ((forget_run(sandbox) && subtree_relock(&sandbox->host)) || sandbox_fail(sandbox, error)) &&
           facts_save(sandbox, error) && sandbox_clear_run(sandbox, error);
}
