#include "store/apply.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "store/conflict.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/live.h"
#include "store/stage.h"
#include "store/store.h"
#include "store/swap.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

typedef struct {
    Sandbox *sandbox;
    const Selection *selection;
    Applied *applied;
    Journal journal;
    Map changes; /* the selected ones, by path */
    Map planned;
    LinkMemory copies;
} Applier;

/* A locked folder becomes a step that changes nothing, so that it is locked again even after an interruption. */
static void add_locked_folders(Applier *applier, const char *path)
{
    Sandbox *sandbox = applier->sandbox;
    struct stat status;
    const char *folder = path_parent(sandbox->arena, path);
    if (!strchr(path, '/') || map_get(&applier->planned, folder))
        return;
    add_locked_folders(applier, folder);
    map_put(sandbox->arena, &applier->planned, folder, applier);
    if (!subtree_status(&sandbox->host, folder, &status) || !S_ISDIR(status.st_mode) ||
        (status.st_mode & S_IRWXU) == S_IRWXU)
        return;
    const char *fingerprint = fingerprint_of(&sandbox->host, folder, folder);
    LIST_ADD(sandbox->arena, &applier->journal.steps,
             (Step){(int64_t)applier->journal.steps.count, folder, {fingerprint, fingerprint}});
}

static bool add_step(Applier *applier, const FileChange *effect, Error *error)
{
    Sandbox *sandbox = applier->sandbox;
    const Change *change = map_get(&applier->changes, effect->path);
    const char *before = fingerprint_of(&sandbox->host, effect->path, effect->path);
    if (!before)
        return fail(error, "cannot read %s in the workspace (%m); name the other paths to apply those", effect->path);
    const char *after = S_ISDIR(effect->after) ? arena_format(sandbox->arena, "%o", effect->after)
                        : effect->after        ? fingerprint_of(&sandbox->own, effect->source, effect->path)
                                               : ABSENT;
    if (!after || !effect->after != equal(after, ABSENT))
        return fail(error, "cannot read %s in the sandbox; name the other paths to apply those", effect->path);
    add_locked_folders(applier, effect->path);
    map_put(sandbox->arena, &applier->planned, effect->path, applier);
    LIST_ADD(sandbox->arena, &applier->journal.steps,
             (Step){(int64_t)applier->journal.steps.count,
                    effect->path,
                    {before, after},
                    change ? change->base : NULL,
                    change && change->hold != HOLD_OPEN ? change->hold : HOLD_NONE});
    return true;
}

/*
 * An object's name is the hash of its content, so the workspace's is as good as ours. And one that the sandbox has
 * pruned may be what a newer branch of the workspace needs.
 */
static void leave_what_needs_no_change(Applier *applier)
{
    size_t pruned = 0;
    FOR_EACH (step, applier->journal.steps) {
        bool are_both_new = step->base && !S_ISDIR(fingerprint_mode(step->base)) && S_ISDIR(step_mode(step, BEFORE)) &&
                            S_ISDIR(step_mode(step, AFTER));
        if (!step_mode(step, BEFORE) || !(are_both_new || is_lasting_object(&applier->journal, step->path)))
            continue;
        pruned += S_ISREG(step_mode(step, BEFORE)) && !step_mode(step, AFTER);
        step->is_left_alone = true;
    }
    if (pruned)
        LIST_ADD(applier->sandbox->arena, &applier->applied->warnings,
                 arena_format(applier->sandbox->arena,
                              "%zu of git's files that the sandbox packed or pruned stay, as a branch may need them; "
                              "'git gc' removes them",
                              pruned));
}

static bool is_locked_by_git(const Applier *applier, const Step *step)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    const char *lock = arena_format(&arena, "%s.lock", step->path);
    return git_path_is_internal(step->path) && !map_get(&applier->journal.by_path, lock) &&
           subtree_status(&applier->sandbox->host, lock, &status);
}

static StringList find_conflicts(const Applier *applier)
{
    StringList conflicts = {0};
    FOR_EACH (step, applier->journal.steps) {
        if (step_changes_nothing(step))
            continue;
        if (!equal(step->fingerprint[BEFORE], step->base ? step->base : ABSENT) || is_locked_by_git(applier, step))
            LIST_ADD(applier->sandbox->arena, &conflicts, step->path);
        else
            add_unknown_content(&applier->journal, step, AFTER, &conflicts);
    }
    return conflicts;
}

static bool plan_steps(Applier *applier, Error *error)
{
    Sandbox *sandbox = applier->sandbox;
    Changes selected = {0};
    Map held = {0};
    if (!sandbox_select(sandbox, applier->selection, &selected, error) ||
        (sandbox->is_live && !(live_pin_bases(sandbox, selected, error) && live_snapshot(sandbox, selected, error))))
        return false;
    FOR_EACH (change, selected)
        map_put(sandbox->arena, &applier->changes, change->path, change);
    FileChanges effects = changes_to_workspace(sandbox, applier->selection, selected);
    if (!sandbox_hold(sandbox, applier->selection, selected, effects, &held, error))
        return false;
    FOR_EACH (effect, effects) {
        const char *reason = map_get(&held, effect->path);
        if (reason && *reason)
            LIST_ADD(sandbox->arena, &applier->applied->warnings,
                     arena_format(sandbox->arena, "skipped %s: %s", effect->path, reason));
        if (!reason && !add_step(applier, effect, error))
            return false;
    }
    journal_index(&applier->journal);
    leave_what_needs_no_change(applier);
    return true;
}

/* A hard link keeps all there is to a file, takes no space, and even catches a write through a descriptor that is open.
 */
static bool keep_old_version(Applier *applier, Step *step, LinkMemory *links)
{
    Sandbox *sandbox = applier->sandbox;
    struct stat status;
    SCOPED_FD parent = subtree_parent(&sandbox->host, step->path, X_OK);
    Spot from = {parent, path_name(step->path)};
    Spot to = {sandbox->own.root, step_file(&applier->journal, step, BEFORE)};
    if (parent < 0 || !subtree_status(&sandbox->host, step->path, &status))
        return false;
    if (!S_ISDIR(status.st_mode) && linkat(from.folder, from.name, to.folder, to.name, 0) == 0)
        return true;
    const char *twin = link_recall(links, &status);
    step->inode = S_ISREG(status.st_mode) && status.st_nlink > 1 ? status.st_ino : 0;
    link_remember(links, &status, to.name);
    return twin ? linkat(to.folder, twin, to.folder, to.name, 0) == 0 : entry_copy(from, to, status.st_mode, &status);
}

static bool keep_own_version(Applier *applier, const Step *step)
{
    Sandbox *sandbox = applier->sandbox;
    int folder = sandbox->own.root;
    const Change *change = map_get(&applier->changes, step->path);
    if (!change)
        return true;
    if (!equal(step->base, step->fingerprint[BEFORE]) &&
        linkat(folder, base_file(sandbox->arena, step->path), folder, step_base_file(&applier->journal, step), 0) !=
            0 &&
        errno != ENOENT)
        return false;
    SCOPED_FD parent =
        change->mode && !S_ISDIR(change->mode) ? subtree_parent(&sandbox->own, change->source, X_OK) : -1;
    const char *own = step_file(&applier->journal, step, AFTER);
    return !change->mode || S_ISDIR(change->mode) || linkat(parent, path_name(change->source), folder, own, 0) == 0 ||
           (errno == EMLINK && link_to_copy(&sandbox->own, &applier->copies, change->source, own));
}

static bool keep_versions(Applier *applier, const char **conflict, Error *error)
{
    Sandbox *sandbox = applier->sandbox;
    Journal *journal = &applier->journal;
    LinkMemory links = {sandbox->arena};
    int folder = sandbox->own.root;
    if ((mkdirat(folder, "undo", 0700) != 0 && errno != EEXIST) || !tree_remove(folder, journal->folder) ||
        mkdirat(folder, journal->folder, 0700) != 0)
        return sandbox_fail(sandbox, error);
    FOR_EACH (step, journal->steps) {
        bool replaces = !step_changes_nothing(step) && step_mode(step, BEFORE);
        if (!keep_own_version(applier, step) ||
            (replaces && !keep_old_version(applier, step, &links) && !errno_means_absent()))
            return fail_errno(error, "cannot keep a copy of %s in %s", step->path, sandbox->path);
        if (replaces && !is_as_before(journal, step))
            return fail(error, "%s changed in the workspace during the apply", *conflict = step->path);
        /* The journal must not say that this apply made what was there already. */
        if (step->is_left_alone && !is_lasting_object(journal, step->path))
            step->fingerprint[AFTER] = step->fingerprint[BEFORE];
    }
    return syncfs(folder) == 0 || sandbox_fail(sandbox, error);
}

static bool write_journal(Applier *applier, Error *error)
{
    database_begin(&applier->sandbox->database);
    journal_put(&applier->journal, true);
    return database_commit(&applier->sandbox->database, error);
}

/* From this commit on the apply is whole, and the workspace shows through where the changes were. */
static bool commit_apply(Applier *applier, Error *error)
{
    Sandbox *sandbox = applier->sandbox;
    database_begin(&sandbox->database);
    database_run(&sandbox->database, "UPDATE steps SET is_reverting = 0 WHERE apply = ?", "i", applier->journal.number);
    FOR_EACH (step, applier->journal.steps)
        if (step->base && sandbox->is_live)
            live_put_released(sandbox, step->path);
        else if (step->base)
            store_put(sandbox, &(Change){step->path, ABSENT, step_mode(step, AFTER), CHANGE_NONE});
    return database_commit(&sandbox->database, error);
}

static bool carry_out(Applier *applier, Error *error)
{
    Sandbox *sandbox = applier->sandbox;
    Journal *journal = &applier->journal;
    ApplyNumbers earlier = journal_numbers(sandbox, false);
    const char *conflict = NULL;
    Error later;
    journal->number = earlier.count ? earlier.items[0] + 1 : 1;
    journal->folder = arena_format(sandbox->arena, "undo/%" PRId64, journal->number);
    if (!database_check(&sandbox->database, error))
        return false;
    bool has_begun = keep_versions(applier, &conflict, error) && write_journal(applier, error);
    if (has_begun && swap_to_after(journal, &conflict, error) && commit_apply(applier, error))
        return true;
    if (conflict)
        LIST_ADD(sandbox->arena, &applier->applied->conflicts, conflict);
    journal->is_forced = false;
    FOR_EACH (step, journal->steps)
        step->is_left_alone = step->is_left_alone || (!step->has_begun && !S_ISDIR(step_mode(step, BEFORE)));
    bool is_restored = has_begun ? journal_revert(journal, &later)
                                 : tree_remove(sandbox->own.root, journal->folder) || sandbox_fail(sandbox, &later);
    list_extend(sandbox->arena, &applier->applied->warnings, journal->warnings);
    if (!is_restored)
        return fail(error, "%s; the next command on '%s' tries again to restore the workspace (%s)", error->message,
                    sandbox->name, later.message);
    return fail(error, "%s; the workspace is as it was%s", error->message,
                conflict ? ", so try again, or use --force" : "");
}

static bool let_go_of_changes(Applier *applier, Error *error)
{
    Sandbox *sandbox = applier->sandbox;
    Changes applied = {0};
    if (!sandbox->is_live)
        return store_carry_out(sandbox, error) && facts_measure(sandbox, error);
    FOR_EACH (step, applier->journal.steps)
        if (step->base)
            LIST_ADD(sandbox->arena, &applied, *(const Change *)map_get(&applier->changes, step->path));
    return live_release(sandbox, applied, error);
}

static bool apply_selection(Sandbox *sandbox, const Selection *selection, Applied *applied, Error *error)
{
    Applier applier = {
        sandbox, selection, applied, {sandbox, .is_forced = selection->is_forced}, .copies = {sandbox->arena}};
    Error later;
    if (!sandbox_is_sound(sandbox, error) || !sandbox_has_workspace(sandbox, error) || !plan_steps(&applier, error))
        return false;
    StringList conflicts = find_conflicts(&applier);
    if (conflicts.count && !selection->is_forced)
        return fail_conflicts(sandbox->arena, applied->conflicts = conflicts,
                              "since the sandbox touched it; name the other paths to apply those, use --force to "
                              "replace it (undo brings it back), "
                              "or 'sandbox drop' the sandbox's change",
                              error);
    if (!applier.journal.steps.count)
        return true;
    if (!carry_out(&applier, error))
        return false;
    list_extend(sandbox->arena, &applied->warnings, applier.journal.warnings);
    FOR_EACH (step, applier.journal.steps)
        if (step->base || !step_changes_nothing(step))
            LIST_ADD(sandbox->arena, &applied->changes,
                     (FileChange){step->path,
                                  step_changes_nothing(step) ? fingerprint_mode(step->base) : step_mode(step, BEFORE),
                                  step_mode(step, AFTER)});
    if (conflicts.count)
        LIST_ADD(sandbox->arena, &applied->warnings,
                 arena_format(sandbox->arena,
                              "replaced the workspace's own changes to %s; 'jailexec sandbox undo %s' brings them back",
                              name_some(sandbox->arena, conflicts), sandbox->name));
    /* The workspace has the changes. What is left is the sandbox's own order, which the next command can see to. */
    if (!let_go_of_changes(&applier, &later) || !sandbox_mark_used(sandbox, &later))
        LIST_ADD(sandbox->arena, &applied->warnings, arena_string(sandbox->arena, later.message));
    return true;
}

bool sandbox_apply(Sandbox *sandbox, const Selection *selection, Applied *applied, Error *error)
{
    bool is_applied = apply_selection(sandbox, selection, applied, error);
    if (sandbox->is_live)
        live_remove_snapshot(sandbox);
    return is_applied;
}
