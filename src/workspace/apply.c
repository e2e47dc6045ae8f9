#include "workspace/apply.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "guard/hold.h"
#include "workspace/entry.h"
#include "workspace/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define UNDER_WAY "applying"

enum { CONFLICTS_NAMED = 5 };

static void close_journal(Journal *journal)
{
    fd_close(&journal->folder);
}

#define SCOPED_JOURNAL __attribute__((cleanup(close_journal))) Journal

static bool is_selected(const FileChange *change, StringList paths)
{
    FOR_EACH (path, paths)
        if (!**path || path_within(change->path, *path) ||
            (S_ISDIR(change->after) && !S_ISDIR(change->before) && path_within(*path, change->path)))
            return true;
    return !paths.count;
}

bool sandbox_select(Sandbox *sandbox, StringList paths, FileChanges *selected, Error *error)
{
    FileChanges pending = {0};
    if (!layer_pending(&sandbox->layer, &pending, error))
        return false;
    FOR_EACH (path, paths) {
        bool is_found = !**path;
        FOR_EACH (change, pending)
            is_found = is_found || path_within(change->path, *path);
        if (!is_found)
            return fail(error, "the sandbox '%s' has no change at %s; paths start from its workspace", sandbox->name,
                        *path);
    }
    FOR_EACH (change, pending)
        if (is_selected(change, paths))
            LIST_ADD(sandbox->layer.arena, selected, *change);
    return true;
}

/* In a private copy every file is the payload's, whoever owns the original. */
static bool is_beyond_owners_rights(const Layer *layer, const FileChange *change)
{
    struct stat top;
    struct stat status;
    const char *parent = path_parent(layer->arena, change->path);
    if (!layer->is_copy || geteuid() != 0 || fstat(layer->workspace, &top) != 0)
        return false;
    bool changes_in_place = change->before && (change->before & S_IFMT) == (change->after & S_IFMT);
    if (change->before && entry_status(layer->arena, layer->workspace, change->path, &status) &&
        status.st_uid != top.st_uid && changes_in_place)
        return change->before != change->after || S_ISLNK(change->before) || !owner_may(&top, &status, R_OK | W_OK);
    return entry_status(layer->arena, layer->workspace, parent, &status) &&
           (!owner_may(&top, &status, W_OK | X_OK) ||
            (change->before && status.st_mode & S_ISVTX && status.st_uid != top.st_uid));
}

static const char *reason_never_to_apply(const Layer *layer, StringList protected, const FileChange *change)
{
    mode_t type = change->after;
    if (type && !S_ISREG(type) && !S_ISDIR(type) && !S_ISLNK(type) && !S_ISFIFO(type))
        return "sockets and devices are never applied";
    if (equal(path_name(change->path), UNFINISHED))
        return "apply needs that name itself";
    FOR_EACH (path, protected)
        if (path_within(change->path, *path) ||
            (path_within(*path, change->path) && !S_ISDIR(change->after) && (change->after || layer->is_copy)))
            return "it is masked or protected, or holds what is";
    return is_beyond_owners_rights(layer, change) ? "the workspace's owner may not change it" : NULL;
}

bool sandbox_hold(Sandbox *sandbox, FileChanges selected, bool includes_hooks, Map *held, Error *error)
{
    const Layer *layer = &sandbox->layer;
    StringList protected = {0};
    if (!sandbox_protected(sandbox, &protected, error))
        return false;
    FOR_EACH (change, selected) {
        const char *reason = reason_never_to_apply(layer, protected, change);
        if (reason)
            map_put(layer->arena, held, change->path, (void *)reason);
    }
    hold_dependent(layer->arena, selected, held);
    return includes_hooks || !selected.count ||
           guard_hold(layer->arena, sandbox->workspace, layer->upper, selected, held, error);
}

/* A read-only folder becomes a step that changes nothing, so that it is opened and closed again like any other. */
static void add_step(const Layer *layer, Map *planned, Journal *journal, Step step)
{
    Arena *arena = journal->arena;
    const char *parent = path_parent(arena, step.path);
    const char *folder =
        strchr(step.path, '/') && !map_get(planned, parent) ? entry_fingerprint(arena, layer->workspace, parent) : NULL;
    if (folder && S_ISDIR(fingerprint_mode(folder)) && !(fingerprint_mode(folder) & S_IWUSR))
        LIST_ADD(arena, &journal->steps, (Step){parent, {folder, folder}});
    LIST_ADD(arena, &journal->steps, step);
    map_put(arena, planned, parent, planned);
    map_put(arena, planned, step.path, planned);
}

static bool plan_steps(Sandbox *sandbox, FileChanges selected, bool includes_hooks, Journal *journal, Applied *applied,
                       Error *error)
{
    const Layer *layer = &sandbox->layer;
    Map held = {0};
    Map planned = {0};
    if (!sandbox_hold(sandbox, selected, includes_hooks, &held, error))
        return false;
    FOR_EACH (change, selected) {
        const char *reason = map_get(&held, change->path);
        if (reason && *reason)
            LIST_ADD(layer->arena, &applied->skipped,
                     arena_format(layer->arena, "skipped %s: %s", change->path, reason));
        if (reason)
            continue;
        const char *base = map_get(&layer->bases, change->path);
        Step step = {change->path, {base ? base : ABSENT, entry_fingerprint(layer->arena, layer->upper, change->path)}};
        if (!step.fingerprint[AFTER])
            return fail_errno(error, "cannot read %s in the sandbox", change->path);
        add_step(layer, &planned, journal, step);
        LIST_ADD(layer->arena, &applied->changes, *change);
    }
    return true;
}

static bool is_free_of_conflicts(const Journal *journal, const Layer *layer, Side side, Error *error)
{
    StringList conflicts = journal_conflicts(journal, layer->workspace, side);
    size_t count = conflicts.count;
    conflicts.count = count < CONFLICTS_NAMED ? count : CONFLICTS_NAMED;
    return !count || fail(error, "nothing was changed: %s%s changed in the workspace since %s",
                          list_join(layer->arena, conflicts, ", "), count > CONFLICTS_NAMED ? " and more" : "",
                          side == BEFORE ? "the sandbox touched it; name the other paths to apply those" : "the apply");
}

static bool arrive_at(Sandbox *sandbox, const Journal *journal, Side side, Error *error)
{
    if (!journal_go_to(journal, &sandbox->layer, side, error))
        return false;
    FOR_EACH (step, journal->steps)
        layer_set_base(&sandbox->layer, step->path, step->fingerprint[side]);
    return sandbox_save(sandbox, error);
}

static unsigned count_undoable(const Sandbox *sandbox)
{
    return (unsigned)folder_names(sandbox->layer.arena, arena_format(sandbox->layer.arena, "%s/undo", sandbox->path))
        .count;
}

static const char *undo_name(const Sandbox *sandbox, unsigned number)
{
    return arena_format(sandbox->layer.arena, "undo/%u", number);
}

/* What someone changed after the interruption is newer than either side, and stays. */
static bool leave_later_changes(const Sandbox *sandbox, Journal *journal)
{
    bool found = false;
    FOR_EACH (step, journal->steps) {
        const char *now = entry_fingerprint(journal->arena, sandbox->layer.workspace, step->path);
        step->is_left_alone = now && fingerprint_mode(now) && !S_ISDIR(fingerprint_mode(now)) &&
                              !equal(now, step->fingerprint[BEFORE]) && !equal(now, step->fingerprint[AFTER]);
        if (step->is_left_alone)
            warn_user("%s changed after an apply was interrupted, and is left as it is", step->path);
        found = found || step->is_left_alone;
    }
    return found;
}

bool is_interrupted(const Sandbox *sandbox)
{
    return faccessat(sandbox->folder, UNDER_WAY "/journal", F_OK, 0) == 0 || errno != ENOENT;
}

bool finish_interrupted(Sandbox *sandbox, Error *error)
{
    Arena *arena = sandbox->layer.arena;
    SCOPED_JOURNAL journal = {arena, open_beneath(sandbox->folder, UNDER_WAY, O_RDONLY | O_DIRECTORY)};
    if (journal.folder < 0)
        return errno == ENOENT || fail_errno(error, "cannot open %s/" UNDER_WAY, sandbox->path);
    /* Without a journal, the workspace was not touched yet, or is restored already. */
    if (!journal_read(&journal) && errno != ENOENT)
        return fail_errno(error, "cannot read the journal in %s/" UNDER_WAY, sandbox->path);
    bool keeps_copies = leave_later_changes(sandbox, &journal);
    if (journal.steps.count && !arrive_at(sandbox, &journal, BEFORE, error))
        return fail(error, "cannot restore the workspace yet (%s); the next command on '%s' tries again",
                    error->message, sandbox->name);
    if (keeps_copies) {
        const char *aside = arena_format(arena, "%s/replaced-%ld", sandbox->path, time(NULL));
        warn_user("what that apply replaced is kept in %s", aside);
        return renameat(sandbox->folder, UNDER_WAY, AT_FDCWD, aside) == 0 || fail_errno(error, "cannot make %s", aside);
    }
    return ((unlinkat(journal.folder, "journal", 0) == 0 || errno == ENOENT) &&
            tree_remove(sandbox->folder, UNDER_WAY)) ||
           fail_errno(error, "cannot clear %s/" UNDER_WAY, sandbox->path);
}

static bool carry_out(Sandbox *sandbox, Journal *journal, Error *error)
{
    int folder = sandbox->folder;
    if ((mkdirat(folder, "undo", 0700) != 0 && errno != EEXIST) || mkdirat(folder, UNDER_WAY, 0700) != 0 ||
        (journal->folder = open_beneath(folder, UNDER_WAY, O_RDONLY | O_DIRECTORY)) < 0)
        return fail_errno(error, "cannot write to %s", sandbox->path);
    /* Keeping copies takes time, so the workspace is looked at once more before it is touched. */
    return journal_write(journal, sandbox->layer.workspace, error) &&
           is_free_of_conflicts(journal, &sandbox->layer, BEFORE, error) && arrive_at(sandbox, journal, AFTER, error) &&
           ((renameat(folder, UNDER_WAY, folder, undo_name(sandbox, count_undoable(sandbox) + 1)) == 0 &&
             fsync(folder) == 0) ||
            fail_errno(error, "cannot write to %s", sandbox->path));
}

bool sandbox_apply(Sandbox *sandbox, StringList paths, bool includes_hooks, Applied *applied, Error *error)
{
    FileChanges selected = {0};
    SCOPED_JOURNAL journal = {sandbox->layer.arena, -1};
    if (!sandbox_select(sandbox, paths, &selected, error) ||
        !plan_steps(sandbox, selected, includes_hooks, &journal, applied, error) ||
        !is_free_of_conflicts(&journal, &sandbox->layer, BEFORE, error))
        return false;
    if (!journal.steps.count || carry_out(sandbox, &journal, error))
        return true;
    Error recovery;
    return fail(error, "%s; %s", error->message,
                finish_interrupted(sandbox, &recovery) ? "the workspace is as it was" : recovery.message);
}

bool sandbox_undo(Sandbox *sandbox, Applied *undone, Error *error)
{
    unsigned latest = count_undoable(sandbox);
    if (!latest)
        return fail(error, "the sandbox '%s' has no apply to undo", sandbox->name);
    SCOPED_JOURNAL journal = {sandbox->layer.arena,
                              open_beneath(sandbox->folder, undo_name(sandbox, latest), O_RDONLY | O_DIRECTORY)};
    if (journal.folder < 0 || !journal_read(&journal))
        return fail_errno(error, "cannot read %s/%s", sandbox->path, undo_name(sandbox, latest));
    if (!is_free_of_conflicts(&journal, &sandbox->layer, AFTER, error))
        return false;
    FOR_EACH (step, journal.steps)
        if (!equal(step->fingerprint[BEFORE], step->fingerprint[AFTER]))
            LIST_ADD(journal.arena, &undone->changes,
                     (FileChange){step->path, fingerprint_mode(step->fingerprint[AFTER]),
                                  fingerprint_mode(step->fingerprint[BEFORE])});
    if (renameat(sandbox->folder, undo_name(sandbox, latest), sandbox->folder, UNDER_WAY) != 0 ||
        fsync(sandbox->folder) != 0)
        return fail_errno(error, "cannot write to %s", sandbox->path);
    return finish_interrupted(sandbox, error);
}
