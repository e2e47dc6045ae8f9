#include "store/lifecycle.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/units.h"
#include "jail/reach.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/journal.h"
#include "store/live.h"
#include "store/store.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Layout 1 named such folders "replaced-" and a time. */
static bool has_kept_versions(const Sandbox *sandbox)
{
    StringList names = folder_names(sandbox->arena, sandbox->path);
    FOR_EACH (name, names)
        if (starts_with(*name, "replaced-"))
            return true;
    return folder_names(sandbox->arena, subpath(sandbox->arena, sandbox->path, SANDBOX_KEPT)).count;
}

static bool has_system_layer(const Sandbox *sandbox)
{
    return fstatat(sandbox->own.root, SANDBOX_SYSTEM, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

bool sandbox_contents(Sandbox *sandbox, SandboxContents *contents, Error *error)
{
    Database *database = &sandbox->database;
    Changes pending;
    *contents = (SandboxContents){.applies = journal_numbers(sandbox, false).count,
                                  .has_kept = has_kept_versions(sandbox),
                                  .has_system = has_system_layer(sandbox)};
    sqlite3_stmt *rows =
        database_query(database, "SELECT count(*) FROM steps WHERE old <> new AND instr(old, x'20')", "");
    while (database_next(database, rows))
        contents->replaced = (size_t)sqlite3_column_int64(rows, 0);
    if (!store_list(sandbox, CHANGE_PENDING, &pending, error))
        return false;
    contents->pending = as_file_changes(sandbox->arena, pending);
    return true;
}

const char *describe_contents(Arena *arena, const SandboxContents *contents)
{
    StringList parts = {0};
    size_t changes = count_changes(contents->pending);
    if (changes)
        LIST_ADD(arena, &parts, arena_format(arena, "%zu unapplied change%s", changes, changes == 1 ? "" : "s"));
    if (contents->applies)
        LIST_ADD(arena, &parts,
                 arena_format(arena, "the means to undo %zu appl%s", contents->applies,
                              contents->applies == 1 ? "y" : "ies"));
    if (contents->has_kept)
        LIST_ADD(arena, &parts, "versions that were kept in a conflict");
    if (contents->has_system)
        LIST_ADD(arena, &parts, "changes to an image");
    return parts.count ? list_join(arena, parts, " and ") : NULL;
}

uint64_t sandbox_bytes(const Sandbox *sandbox)
{
    SCOPED_ARENA arena = {0};
    DiskUsage usage = {&arena, UINT64_MAX};
    /* What cannot be walked is left out. */
    (void)usage_add_sandbox(&usage, sandbox->own.root);
    return usage.bytes;
}

double sandbox_last_use(const Sandbox *sandbox)
{
    struct stat status;
    return stat(sandbox->path, &status) == 0 ? seconds_of(status.st_mtim) : 0;
}

bool sandbox_empty(Sandbox *sandbox, Error *error)
{
    int folder = sandbox->own.root;
    database_close(&sandbox->database);
    return ((unlinkat(folder, "about", 0) == 0 || errno == ENOENT) && tree_empty(folder)) ||
           fail_errno(error, "cannot remove %s", sandbox->path);
}

bool sandbox_drop(Sandbox *sandbox, bool is_forced, SandboxContents *dropped, Error *error)
{
    Error unreadable;
    bool is_interrupted =
        journal_numbers(sandbox, true).count || faccessat(sandbox->own.root, "applying/journal", F_OK, 0) == 0;
    if (is_interrupted && !is_forced)
        return fail(error, "%s; what that apply replaced is still in %s, and --force drops it too", sandbox->trouble,
                    sandbox->path);
    if (!sandbox_contents(sandbox, dropped, &unreadable))
        warn_user("cannot tell what the sandbox held: %s", unreadable.message);
    return sandbox_empty(sandbox, error);
}

/* A file cannot come back into a folder that the sandbox has deleted. */
static bool can_be_dropped_alone(Sandbox *sandbox, const Selection *selection, const char *path, Error *error)
{
    const char *folder = path_parent(sandbox->arena, path);
    Change above = is_within_selection(selection, folder) ? (Change){0} : store_find(sandbox, folder);
    return above.state != CHANGE_PENDING || S_ISDIR(above.mode) ||
           fail(error, "the sandbox has deleted or replaced all of %s; name that instead of %s", folder, path);
}

bool sandbox_drop_changes(Sandbox *sandbox, const Selection *selection, FileChanges *dropped, Error *error)
{
    Changes selected = {0};
    Changes updates = {0};
    if (!sandbox_is_sound(sandbox, error) || !sandbox_select(sandbox, selection, &selected, error))
        return false;
    FOR_EACH (change, selected) {
        if (!is_within_selection(selection, change->path))
            continue;
        if (!can_be_dropped_alone(sandbox, selection, change->path, error))
            return false;
        LIST_ADD(sandbox->arena, &updates,
                 sandbox->is_live ? *change
                                  : (Change){change->path, ABSENT, fingerprint_mode(change->base), CHANGE_NONE});
        LIST_ADD(sandbox->arena, dropped, (FileChange){change->path, fingerprint_mode(change->base), change->mode});
    }
    if (sandbox->is_live)
        return live_drop(sandbox, updates, error);
    return store_update(sandbox, updates, error) && facts_measure(sandbox, error) && sandbox_mark_used(sandbox, error);
}

bool sandbox_drop_work(Sandbox *sandbox, bool *is_emptied, Error *error)
{
    SandboxContents contents;
    if (!sandbox_contents(sandbox, &contents, error))
        return false;
    if (!contents.applies && !contents.has_kept)
        return *is_emptied = sandbox_empty(sandbox, error);
    return sandbox_drop_changes(sandbox, &(Selection){0}, &(FileChanges){0}, error) &&
           ((tree_remove(sandbox->own.root, SANDBOX_SCRATCH "/tmp") &&
             tree_remove(sandbox->own.root, SANDBOX_SCRATCH "/home")) ||
            sandbox_fail(sandbox, error));
}

static bool copy_if_there(const Sandbox *from, const Sandbox *to, const char *path, bool with_content)
{
    struct stat status;
    Spot source = {from->own.root, path};
    if (fstatat(source.folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT;
    return with_content ? copy_tree(source, (Spot){to->own.root, path})
                        : entry_copy(source, (Spot){to->own.root, path}, status.st_mode, &status);
}

const char *workspace_of_fork(const Sandbox *sandbox, const char *state, const char *name)
{
    bool has_own = equal(sandbox->workspace, sandbox_own_workspace(sandbox->arena, state, sandbox->name));
    return has_own ? sandbox_own_workspace(sandbox->arena, state, name) : sandbox->workspace;
}

/* `about` comes last. Without it, a fork that was cut short is no sandbox. */
static bool fill_fork(Sandbox *sandbox, Sandbox *fork, const char *state, Error *error)
{
    static const char *const parts[] = {DATABASE_FILE,
                                        "base",
                                        SANDBOX_INPUT,
                                        SANDBOX_IMAGE,
                                        SANDBOX_CHANGES,
                                        SANDBOX_SCRATCH "/tmp",
                                        SANDBOX_SCRATCH "/home",
                                        SANDBOX_SCRATCH "/" SCRATCH_SEEDS,
                                        SANDBOX_SCRATCH "/" SCRATCH_SYSTEM_FILES,
                                        SANDBOX_SCRATCH "/workspace"};
    bool is_copied = tree_empty(fork->own.root) && copy_if_there(sandbox, fork, SANDBOX_SCRATCH, false);
    for (size_t index = 0; is_copied && index < COUNT_OF(parts); index++)
        is_copied = copy_if_there(sandbox, fork, parts[index], true);
    if (is_copied && has_system_layer(sandbox))
        is_copied = copy_upper_tree((Spot){sandbox->own.root, SANDBOX_SYSTEM}, (Spot){fork->own.root, SANDBOX_SYSTEM});
    if (!is_copied || syncfs(fork->own.root) != 0)
        return fail_errno(error, "cannot copy the sandbox '%s'", sandbox->name);
    if (journal_numbers(fork, false).count) {
        database_begin(&fork->database);
        database_run(&fork->database, "DELETE FROM steps", "");
        if (!database_commit(&fork->database, error))
            return false;
    }
    fork->workspace = workspace_of_fork(sandbox, state, fork->name);
    fork->is_copy = sandbox->is_copy;
    fork->facts = sandbox->facts;
    fork->facts.workspace_identity =
        equal(fork->workspace, sandbox->workspace) ? sandbox->facts.workspace_identity : "";
    return database_check(&fork->database, error) && facts_save(fork, error) && sandbox_write_about(fork, error);
}

bool sandbox_fork(Sandbox *sandbox, const char *state, const char *name, Error *error)
{
    SCOPED_SANDBOX fork = SANDBOX_CLOSED;
    Error ignored;
    if (!sandbox_locate(sandbox->arena, state, name, &fork, error))
        return false;
    if ((fork.own.root = reach_open(fork.path, O_RDONLY | O_DIRECTORY)) < 0)
        return sandbox_fail(&fork, error);
    if (fill_fork(sandbox, &fork, state, error))
        return true;
    (void)sandbox_empty(&fork, &ignored);
    return false;
}
