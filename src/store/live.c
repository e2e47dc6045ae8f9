#include "store/live.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "store/entry.h"
#include "store/files.h"
#include "store/fingerprint.h"
#include "store/notes.h"
#include "store/store.h"

#include <errno.h>
#include <unistd.h>

#define SNAPSHOT SANDBOX_RUN "/snapshot"

static bool is_in_layer(const Change *change)
{
    return !starts_with(change->source, SANDBOX_CHANGES "/");
}

/* A private copy shares the inodes of the earlier changes. */
static bool may_be_written(const Sandbox *sandbox, const Change *change)
{
    return sandbox->is_copy || is_in_layer(change);
}

static bool copy_source(Sandbox *sandbox, const Change *change, const char *copy, LinkMemory *links)
{
    struct stat status;
    int folder = sandbox->own.root;
    SCOPED_FD parent = subtree_parent(&sandbox->own, change->source, X_OK);
    if (parent < 0 || !subtree_status(&sandbox->own, change->source, &status))
        return false;
    const char *twin = link_recall(links, &status);
    link_remember(links, &status, copy);
    if (!(twin && linkat(folder, twin, folder, copy, 0) == 0) &&
        !entry_copy((Spot){parent, path_name(change->source)}, (Spot){folder, copy}, change->mode, &status))
        return false;
    errno = ENOENT;
    return subtree_status(&sandbox->own, copy, &status) && !((status.st_mode ^ change->mode) & S_IFMT);
}

static bool has_writer(Sandbox *sandbox, const Change *change)
{
    SCOPED_FD file = S_ISREG(change->mode) ? subtree_open(&sandbox->own, change->source) : -1;
    return file >= 0 && files_has_writer(file);
}

/* The guards judge the very bytes that are applied. */
bool live_snapshot(Sandbox *sandbox, Changes changes, Error *error)
{
    LinkMemory links = {sandbox->arena};
    if (!tree_remove(sandbox->own.root, SNAPSHOT) || mkdirat(sandbox->own.root, SNAPSHOT, 0700) != 0)
        return sandbox_fail(sandbox, error);
    FOR_EACH (change, changes) {
        if (!change->mode || S_ISDIR(change->mode) || !may_be_written(sandbox, change))
            continue;
        const char *copy = arena_format(sandbox->arena, SNAPSHOT "/%td", change - changes.items);
        change->hold = change->hold == HOLD_NONE && has_writer(sandbox, change) ? HOLD_OPEN : change->hold;
        if (!copy_source(sandbox, change, copy, &links))
            return errno_means_absent() ? fail(error,
                                               "the session changed %s just now, so nothing was applied; try again, or "
                                               "name the other paths",
                                               change->path)
                                        : fail_errno(error, "cannot copy %s in %s", change->path, sandbox->path);
        change->source = copy;
    }
    return true;
}

/* What is left goes with the run's notes. */
void live_remove_snapshot(Sandbox *sandbox)
{
    (void)tree_remove(sandbox->own.root, SNAPSHOT);
}

bool live_pin_bases(Sandbox *sandbox, Changes changes, Error *error)
{
    FOR_EACH (change, changes)
        if (store_find(sandbox, change->path).state != CHANGE_PENDING && !pin_base(sandbox, change->path, change->base))
            return sandbox_fail(sandbox, error);
    return true;
}

/* No signature is empty, so the next run removes the sandbox's version. */
void live_put_released(Sandbox *sandbox, const char *path)
{
    database_run(&sandbox->database, "UPDATE changes SET state = ?, base = '', hold = 0 WHERE path = ?", "is",
                 (int64_t)CHANGE_TOUCHED, path);
}

static bool release(Sandbox *sandbox, const Change *change)
{
    const char *own = !change->mode           ? ABSENT
                      : S_ISDIR(change->mode) ? arena_format(sandbox->arena, "%o", change->mode)
                                              : fingerprint_of(&sandbox->own, change->source, change->path);
    return own && forget_base(sandbox, change->path) &&
           (unlinkat(sandbox->own.root, base_file(sandbox->arena, change->path), 0) == 0 || errno == ENOENT) &&
           (!may_be_written(sandbox, change) || pin_base(sandbox, change->path, own));
}

bool live_release(Sandbox *sandbox, Changes changes, Error *error)
{
    FOR_EACH (change, changes)
        if (!release(sandbox, change))
            return sandbox_fail(sandbox, error);
    return true;
}

bool live_drop(Sandbox *sandbox, Changes changes, Error *error)
{
    StringList paths = {0};
    database_begin(&sandbox->database);
    FOR_EACH (change, changes) {
        live_put_released(sandbox, change->path);
        LIST_ADD(sandbox->arena, &paths, change->path);
    }
    return (note_paths(sandbox, NOTE_DROPPED, paths) || sandbox_fail(sandbox, error)) &&
           database_commit(&sandbox->database, error) && live_release(sandbox, changes, error);
}
