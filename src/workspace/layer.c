#include "workspace/layer.h"

#include "base/fd.h"
#include "base/path.h"
#include "workspace/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void layer_close(Layer *layer)
{
    fd_close(&layer->upper);
    fd_close(&layer->workspace);
}

void layer_set_base(Layer *layer, const char *path, const char *fingerprint)
{
    if (fingerprint && !map_get(&layer->bases, path))
        LIST_ADD(layer->arena, &layer->based, path);
    map_put(layer->arena, &layer->bases, path, (void *)fingerprint);
}

static bool compare(Layer *layer, FileChanges *changes, StringList *unchanged, Error *error)
{
    return layer->upper < 0 ||
           layer_changes(layer->arena, layer->upper, layer->workspace, layer->is_copy, changes, unchanged, error);
}

static bool is_workspaces_doing(Layer *layer, const FileChange *change, bool unbased_deletions_are)
{
    const char *base = map_get(&layer->bases, change->path);
    if (!base || equal(base, ABSENT))
        return !change->after && (base || unbased_deletions_are);
    const char *fingerprint = change->after ? entry_fingerprint(layer->arena, layer->upper, change->path) : NULL;
    return fingerprint && equal(fingerprint, base);
}

bool layer_pending(Layer *layer, FileChanges *pending, Error *error)
{
    FileChanges changes = {0};
    bool is_complete = compare(layer, &changes, &(StringList){0}, error);
    /* Where bases are kept, a deletion without one is of a file that came later, and that the payload never saw. */
    FOR_EACH (change, changes)
        if (!is_workspaces_doing(layer, change, layer->is_copy || layer->is_kept))
            LIST_ADD(layer->arena, pending, *change);
    return is_complete;
}

/* What has left the layer leaves a base behind, which would not be the base of a later change. */
static void forget_untouched(Layer *layer, FileChanges changes, StringList unchanged)
{
    Map touched = {0};
    FOR_EACH (change, changes)
        map_put(layer->arena, &touched, change->path, layer);
    FOR_EACH (path, unchanged)
        map_put(layer->arena, &touched, *path, layer);
    FOR_EACH (path, layer->based)
        if (!map_get(&touched, *path))
            map_put(layer->arena, &layer->bases, *path, NULL);
}

bool layer_refresh(Layer *layer, Error *error)
{
    FileChanges changes = {0};
    if (!compare(layer, &changes, &(StringList){0}, error))
        return false;
    bool has_pruned = false;
    for (size_t index = changes.count; index--;) {
        const FileChange *change = &changes.items[index];
        if (!is_workspaces_doing(layer, change, true))
            continue;
        /* What cannot be removed, as a folder with content, stays as harmless as it was. */
        SCOPED_FD parent = change->is_covered ? -1 : entry_parent(layer->arena, layer->upper, change->path);
        if (parent >= 0 && unlinkat(parent, path_name(change->path), S_ISDIR(change->after) ? AT_REMOVEDIR : 0) == 0)
            has_pruned = true;
        else if (!change->after)
            layer_set_base(layer, change->path, ABSENT);
    }
    FileChanges remaining = {0};
    StringList unchanged = {0};
    if (has_pruned && !compare(layer, &remaining, &unchanged, error))
        return false;
    if (has_pruned)
        forget_untouched(layer, remaining, unchanged);
    return true;
}

static bool settle_path(Layer *layer, const char *path, struct timespec start, bool minds_time, Error *error)
{
    if (map_get(&layer->bases, path))
        return true;
    struct stat status;
    bool changed_meanwhile = minds_time && entry_status(layer->arena, layer->workspace, path, &status) &&
                             (status.st_ctim.tv_sec > start.tv_sec ||
                              (status.st_ctim.tv_sec == start.tv_sec && status.st_ctim.tv_nsec > start.tv_nsec));
    const char *fingerprint =
        changed_meanwhile ? CHANGED_MEANWHILE : entry_fingerprint(layer->arena, layer->workspace, path);
    /* What cannot be read cannot be shown to be unchanged either. */
    if (!fingerprint && errno != EACCES && errno != EPERM && errno != ENAMETOOLONG)
        return fail_errno(error, "cannot read %s in the workspace", path);
    layer_set_base(layer, path, fingerprint ? fingerprint : CHANGED_MEANWHILE);
    return true;
}

bool layer_settle(Layer *layer, struct timespec start, Error *error)
{
    FileChanges changes = {0};
    StringList unchanged = {0};
    if (!compare(layer, &changes, &unchanged, error))
        return false;
    forget_untouched(layer, changes, unchanged);
    FOR_EACH (change, changes) {
        /* A copy has a base for all that it was given. The rest came later, or was left out. */
        if (layer->is_copy && !map_get(&layer->bases, change->path))
            layer_set_base(layer, change->path, ABSENT);
        /* A folder's time moves with its content, so it tells only where the folder's own mode differs. */
        if (!settle_path(layer, change->path, start, !S_ISDIR(change->before) || S_ISDIR(change->after), error))
            return false;
    }
    /* Where the two agree, that is the base from now on. */
    FOR_EACH (path, unchanged) {
        map_put(layer->arena, &layer->bases, *path, NULL);
        if (!settle_path(layer, *path, start, false, error))
            return false;
    }
    return true;
}
