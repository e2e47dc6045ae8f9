/* An undo gives the workspace its old versions back, and the sandbox its changes. */
#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "store/apply.h"
#include "store/conflict.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/journal.h"
#include "store/run.h"
#include "store/store.h"

#include <fcntl.h>
#include <unistd.h>

#define PACKED_REFS_BYTES_MAX (64 * MIB)

/* A file needs the folders that it lay in. */
static void select_steps(Journal *journal, const Selection *selection)
{
    Arena *arena = journal->sandbox->arena;
    Journal all = *journal;
    Map needed = {0};
    journal->steps.items = NULL;
    journal->steps.count = journal->steps.capacity = 0;
    journal->by_path = (Map){0};
    FOR_EACH (step, all.steps)
        if (is_within_selection(selection, step->path) && step_mode(step, BEFORE))
            mark_folders_above(arena, &needed, step->path);
    FOR_EACH (step, all.steps)
        if (is_within_selection(selection, step->path) ||
            (map_get(&needed, step->path) && !S_ISDIR(step_mode(step, AFTER))))
            LIST_ADD(arena, &journal->steps, *step);
    journal_index(journal);
}

static bool find_apply(Sandbox *sandbox, const Selection *selection, Journal *journal, Error *error)
{
    ApplyNumbers numbers = journal_numbers(sandbox, false);
    FOR_EACH (number, numbers) {
        if (!journal_read(sandbox, *number, false, journal, error))
            return false;
        select_steps(journal, selection);
        if (journal->steps.count)
            return true;
    }
    return database_check(&sandbox->database, error) &&
           fail(error, "the sandbox '%s' has no apply to undo%s%s", sandbox->name, selection->paths.count ? " at " : "",
                name_some(sandbox->arena, selection->paths));
}

/* A path that was named and not found would pass in silence. */
static bool has_every_path(const Journal *journal, const Selection *selection, Error *error)
{
    FOR_EACH (path, selection->paths) {
        bool is_found = !**path;
        FOR_EACH (step, journal->steps)
            is_found = is_found || path_within(step->path, *path);
        if (!is_found)
            return fail(error, "%s is no part of the apply that changed the other paths; undo it by itself", *path);
    }
    return true;
}

/* `answers` remembers each folder, as a payload can nest them by the thousand. */
static bool lies_in_deleted_folder(Sandbox *sandbox, const char *path, Map *answers)
{
    if (!strchr(path, '/'))
        return false;
    const char *folder = path_parent(sandbox->arena, path);
    bool *answer = map_get(answers, folder);
    if (!answer) {
        Change above = store_find(sandbox, folder);
        map_put(sandbox->arena, answers, folder, answer = NEW(sandbox->arena, bool));
        *answer =
            (above.state == CHANGE_PENDING && !S_ISDIR(above.mode)) || lies_in_deleted_folder(sandbox, folder, answers);
    }
    return *answer;
}

/* The sandbox may have deleted a folder above the path since, or have changes below it. */
static bool clashes_with_later_change(Sandbox *sandbox, const char *path, mode_t mode, Map *answers)
{
    struct stat status;
    if (!S_ISDIR(mode) && subtree_status(&sandbox->own, subpath(sandbox->arena, SANDBOX_CHANGES, path), &status) &&
        S_ISDIR(status.st_mode))
        return true;
    return mode && lies_in_deleted_folder(sandbox, path, answers);
}

static bool is_as_applied(Sandbox *sandbox, const Step *step)
{
    const char *now = fingerprint_of(&sandbox->host, step->path, step->path);
    return now && equal(now, step->fingerprint[AFTER]);
}

/* Layout 1 did not keep the sandbox's version apart. Then the workspace has it, unless the undo is forced. */
static bool find_own_version(const Journal *journal, const Step *step)
{
    Sandbox *sandbox = journal->sandbox;
    struct stat status;
    Spot own = {sandbox->own.root, step_file(journal, step, AFTER)};
    if (fstatat(own.folder, own.name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    SCOPED_FD parent = is_as_applied(sandbox, step) ? subtree_parent(&sandbox->host, step->path, X_OK) : -1;
    return parent >= 0 && subtree_status(&sandbox->own, SANDBOX_CHANGES, &status) &&
           entry_copy((Spot){parent, path_name(step->path)}, own, step_mode(step, AFTER), &status);
}

/* A later change to the path stays, and from now on starts from the base that the applied one had. */
static bool give_back_change(Journal *journal, const Step *step, Changes *updates, Map *answers)
{
    Sandbox *sandbox = journal->sandbox;
    mode_t mode = step_mode(step, AFTER);
    bool is_file = mode && !S_ISDIR(mode);
    Change later = store_find(sandbox, step->path);
    bool is_superseded = later.state == CHANGE_PENDING || clashes_with_later_change(sandbox, step->path, mode, answers);
    bool has_own = is_file && find_own_version(journal, step);
    bool was_at_base = equal(step->base, step->fingerprint[BEFORE]);
    const char *base_source = was_at_base ? step_file(journal, step, BEFORE) : step_base_file(journal, step);
    if (!was_at_base || payload_may_read(sandbox, &sandbox->own, base_source))
        (void)base_keep(sandbox, &sandbox->own, base_source, step->path, !mode);
    if (later.state == CHANGE_PENDING) {
        FileChange change = {step->path, 0, later.mode, subpath(sandbox->arena, SANDBOX_CHANGES, step->path)};
        Change update = settle_change(sandbox, &change, step->base);
        update.hold = later.hold;
        LIST_ADD(sandbox->arena, updates, update);
    } else if (!is_superseded && (has_own || !is_file) && !equal(step->base, step->fingerprint[AFTER])) {
        LIST_ADD(sandbox->arena, updates,
                 (Change){step->path, step->base, mode, CHANGE_PENDING, step->hold,
                          is_file ? step_file(journal, step, AFTER) : NULL});
    }
    if (!is_superseded || !has_own || (step_changes_nothing(step) && is_as_applied(sandbox, step)))
        return true;
    const char *kept = keep_aside(sandbox, sandbox->own.root, step_file(journal, step, AFTER), step->path);
    if (kept)
        LIST_ADD(sandbox->arena, &journal->warnings,
                 arena_format(sandbox->arena,
                              "the sandbox has changed %s again since; the version that was applied is kept as %s",
                              step->path, kept));
    return kept;
}

/* A path that is as it was before the apply already is no conflict. */
static StringList find_conflicts(const Journal *journal)
{
    Sandbox *sandbox = journal->sandbox;
    StringList conflicts = {0};
    FOR_EACH (step, journal->steps) {
        if (step_changes_nothing(step))
            continue;
        const char *now = fingerprint_of(&sandbox->host, step->path, step->path);
        if (!now || (!equal(now, step->fingerprint[AFTER]) && !equal(now, step->fingerprint[BEFORE])))
            LIST_ADD(sandbox->arena, &conflicts, step->path);
        else
            add_unknown_content(journal, step, BEFORE, &conflicts);
    }
    return conflicts;
}

static bool read_entry(Subtree *tree, const char *path, Text *content)
{
    SCOPED_FD file = subtree_open(tree, path);
    return file >= 0 && read_all(tree->arena, file, PACKED_REFS_BYTES_MAX, content);
}

/* "git gc" moves a branch out of its own file into one that all share, where an undo cannot take it back. */
static void warn_if_packed(Journal *journal, const Step *step)
{
    Sandbox *sandbox = journal->sandbox;
    Arena *arena = sandbox->arena;
    const char *ref = git_path_is_internal(step->path) ? strstr(step->path, "/refs/") : NULL;
    Text target;
    Text packed;
    if (!ref || step_mode(step, BEFORE) || !S_ISREG(step_mode(step, AFTER)) || is_as_applied(sandbox, step) ||
        !read_entry(&sandbox->own, step_file(journal, step, AFTER), &target) ||
        !read_entry(&sandbox->host, arena_format(arena, "%.*s/packed-refs", (int)(ref - step->path), step->path),
                    &packed))
        return;
    target = text_take_line(&target);
    if (strstr(packed.start, arena_format(arena, "%.*s %s\n", (int)target.length, target.start, ref + 1)))
        LIST_ADD(arena, &journal->warnings,
                 arena_format(arena, "git has packed %s since the apply, so it stays where it is; move it with git",
                              ref + 1));
}

static bool commit_undo(Journal *journal, Error *error)
{
    Sandbox *sandbox = journal->sandbox;
    Changes updates = {0};
    Map answers = {0};
    FOR_EACH (step, journal->steps)
        if (step->base && !give_back_change(journal, step, &updates, &answers))
            return sandbox_fail(sandbox, error);
    database_begin(&sandbox->database);
    journal_put(journal, true);
    FOR_EACH (update, updates)
        store_put(sandbox, update);
    return database_commit(&sandbox->database, error);
}

bool sandbox_undo(Sandbox *sandbox, const Selection *selection, Applied *undone, Error *error)
{
    Journal journal;
    if (!sandbox_is_sound(sandbox, error) || !sandbox_has_workspace(sandbox, error) ||
        !find_apply(sandbox, selection, &journal, error) || !has_every_path(&journal, selection, error))
        return false;
    journal.is_forced = selection->is_forced;
    FOR_EACH (step, journal.steps)
        step->is_left_alone = step_outlasts_undo(&journal, step);
    StringList conflicts = find_conflicts(&journal);
    if (conflicts.count && !selection->is_forced)
        return fail_conflicts(
            sandbox->arena, undone->conflicts = conflicts,
            "since the apply; name the other paths to undo those, or use --force, which keeps what it replaces", error);
    FOR_EACH (step, journal.steps)
        warn_if_packed(&journal, step);
    bool is_undone = commit_undo(&journal, error) && store_carry_out(sandbox, error) &&
                     journal_revert(&journal, error) && facts_measure(sandbox, error) &&
                     sandbox_mark_used(sandbox, error);
    undone->warnings = journal.warnings;
    FOR_EACH (step, journal.steps) {
        if (!step_changes_nothing(step))
            LIST_ADD(sandbox->arena, &undone->changes,
                     (FileChange){step->path, step_mode(step, AFTER), step_mode(step, BEFORE)});
        else if (step->is_left_alone && !is_lasting_object(&journal, step->path))
            LIST_ADD(sandbox->arena, &undone->conflicts, step->path);
    }
    return is_undone &&
           (!undone->conflicts.count ||
            fail(error, "%s changed in the workspace during the undo, and stays as it is; the rest is undone",
                 name_some(sandbox->arena, undone->conflicts)));
}
