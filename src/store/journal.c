#include "store/journal.h"

#include "base/path.h"
#include "base/tree.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/swap.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

void journal_index(Journal *journal)
{
    FOR_EACH (step, journal->steps)
        map_put(journal->sandbox->arena, &journal->by_path, step->path, step);
}

mode_t step_mode(const Step *step, Side side)
{
    return fingerprint_mode(step->fingerprint[side]);
}

bool step_changes_nothing(const Step *step)
{
    return step->is_left_alone || equal(step->fingerprint[BEFORE], step->fingerprint[AFTER]);
}

const char *step_file(const Journal *journal, const Step *step, Side side)
{
    return arena_format(journal->sandbox->arena, "%s/%" PRId64 "%s", journal->folder, step->number,
                        side == AFTER ? ".own" : "");
}

const char *step_base_file(const Journal *journal, const Step *step)
{
    return arena_format(journal->sandbox->arena, "%s.base", step_file(journal, step, BEFORE));
}

static bool comes_or_goes(const Journal *journal, const char *folder)
{
    const Step *step = map_get(&journal->by_path, folder);
    return step && S_ISDIR(step_mode(step, BEFORE)) != S_ISDIR(step_mode(step, AFTER));
}

bool is_lasting_object(const Journal *journal, const char *path)
{
    SCOPED_ARENA arena = {0};
    const char *repository = git_store_of(&arena, path);
    return repository && !comes_or_goes(journal, repository);
}

bool step_outlasts_undo(const Journal *journal, const Step *step)
{
    return is_lasting_object(journal, step->path) &&
           faccessat(journal->sandbox->own.root, step_file(journal, step, BEFORE), F_OK, AT_SYMLINK_NOFOLLOW) != 0;
}

void journal_put(const Journal *journal, bool is_reverting)
{
    FOR_EACH (step, journal->steps)
        database_run(&journal->sandbox->database, "REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     "iissssiisi", journal->number, step->number, step->path, step->fingerprint[BEFORE],
                     step->fingerprint[AFTER], step->base, (int64_t)step->hold, (int64_t)step->inode, journal->folder,
                     (int64_t)is_reverting);
}

ApplyNumbers journal_numbers(Sandbox *sandbox, bool only_reverting)
{
    Database *database = &sandbox->database;
    ApplyNumbers numbers = {0};
    sqlite3_stmt *rows =
        only_reverting
            ? database_query(
                  database,
                  "SELECT DISTINCT apply FROM steps INDEXED BY reverting WHERE is_reverting = 1 ORDER BY 1 DESC", "")
            : database_query(database, "SELECT DISTINCT apply FROM steps ORDER BY 1 DESC", "");
    while (database_next(database, rows))
        LIST_ADD(sandbox->arena, &numbers, sqlite3_column_int64(rows, 0));
    return numbers;
}

bool journal_read(Sandbox *sandbox, int64_t number, bool is_reverting, Journal *journal, Error *error)
{
    Database *database = &sandbox->database;
    sqlite3_stmt *rows = database_query(database,
                                        "SELECT number, path, old, new, base, hold, inode, folder FROM steps "
                                        "WHERE apply = ? AND is_reverting = ? ORDER BY number",
                                        "ii", number, (int64_t)is_reverting);
    *journal = (Journal){sandbox, number};
    while (database_next(database, rows)) {
        LIST_ADD(sandbox->arena, &journal->steps,
                 (Step){sqlite3_column_int64(rows, 0),
                        column_string(database, rows, 1),
                        {column_string(database, rows, 2), column_string(database, rows, 3)},
                        column_string(database, rows, 4),
                        (Hold)sqlite3_column_int(rows, 5),
                        (uint64_t)sqlite3_column_int64(rows, 6)});
        journal->folder = journal->folder ? journal->folder : column_string(database, rows, 7);
    }
    journal_index(journal);
    return database_check(database, error);
}

/* In a repository that stays, git has files of its own in any folder. Such a folder is left rather than removed. */
static bool lies_in_lasting_repository(const Journal *journal, const char *path)
{
    SCOPED_ARENA arena = {0};
    while (git_path_is_internal(path) && !equal(path_name(path), ".git"))
        path = path_parent(&arena, path);
    return equal(path_name(path), ".git") && !comes_or_goes(journal, path);
}

void add_unknown_content(const Journal *journal, const Step *step, Side side, StringList *conflicts)
{
    Sandbox *sandbox = journal->sandbox;
    StringList names = {0};
    mode_t wanted = step_mode(step, side);
    if (!S_ISDIR(step_mode(step, !side)) || S_ISDIR(wanted) ||
        (!wanted && lies_in_lasting_repository(journal, step->path)) ||
        !subtree_list(&sandbox->host, step->path, &names))
        return;
    FOR_EACH (name, names) {
        const char *path = subpath(sandbox->arena, step->path, *name);
        if (!map_get(&journal->by_path, path))
            LIST_ADD(sandbox->arena, conflicts, path);
    }
}

static bool forget_steps(Journal *journal, Error *error)
{
    Sandbox *sandbox = journal->sandbox;
    Database *database = &sandbox->database;
    Journal rest;
    database_begin(database);
    database_run(database, "DELETE FROM steps WHERE apply = ? AND is_reverting = 1", "i", journal->number);
    if (!database_commit(database, error) || !journal_read(sandbox, journal->number, false, &rest, error))
        return false;
    if (!rest.steps.count)
        return tree_remove(sandbox->own.root, journal->folder) || sandbox_fail(sandbox, error);
    FOR_EACH (step, journal->steps)
        if (!tree_remove(sandbox->own.root, step_file(journal, step, BEFORE)) ||
            !tree_remove(sandbox->own.root, step_file(journal, step, AFTER)) ||
            !tree_remove(sandbox->own.root, step_base_file(journal, step)))
            return sandbox_fail(sandbox, error);
    return true;
}

bool journal_revert(Journal *journal, Error *error)
{
    FOR_EACH (step, journal->steps)
        step->is_left_alone = step->is_left_alone || step_outlasts_undo(journal, step);
    return sandbox_has_workspace(journal->sandbox, error) && swap_to_before(journal, error) &&
           forget_steps(journal, error);
}

bool finish_interrupted(Sandbox *sandbox, Error *error)
{
    ApplyNumbers numbers = journal_numbers(sandbox, true);
    FOR_EACH (number, numbers) {
        Journal journal;
        bool is_reverted = journal_read(sandbox, *number, true, &journal, error) && journal_revert(&journal, error);
        FOR_EACH (warning, journal.warnings)
            warn_user("%s", *warning);
        if (!is_reverted)
            return fail(error, "an apply or an undo was interrupted, and the workspace cannot be restored yet: %s",
                        error->message);
    }
    return database_check(&sandbox->database, error);
}
