#include "store/store.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/run.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define COLUMNS "path, base, mode, state, hold"
#define WITH_SOURCE "SELECT " COLUMNS ", (SELECT source FROM moves WHERE path = changes.path) FROM changes "

enum { FOLDER_BYTES = 4096 };

static Changes read_changes(Sandbox *sandbox, sqlite3_stmt *rows)
{
    Database *database = &sandbox->database;
    Changes changes = {0};
    while (database_next(database, rows))
        LIST_ADD(sandbox->arena, &changes,
                 (Change){column_string(database, rows, 0), column_string(database, rows, 1),
                          (mode_t)sqlite3_column_int(rows, 2), (ChangeState)sqlite3_column_int(rows, 3),
                          (Hold)sqlite3_column_int(rows, 4), column_string(database, rows, 5)});
    return changes;
}

static int compare_by_path(const void *first, const void *second)
{
    return compare_paths(((const Change *)first)->path, ((const Change *)second)->path);
}

static void sort_by_path(Changes *changes)
{
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *changes->items, compare_by_path);
}

Change store_find(Sandbox *sandbox, const char *path)
{
    Changes found = read_changes(
        sandbox, database_query(&sandbox->database, "SELECT " COLUMNS ", NULL FROM changes WHERE path = ?", "s", path));
    return found.count ? found.items[0] : (Change){path};
}

bool store_list(Sandbox *sandbox, ChangeState state, Changes *changes, Error *error)
{
    Map unsaved = {0};
    /* The states are written out, as SQLite would not use the index for a parameter. */
    Changes saved = read_changes(sandbox, state == CHANGE_TOUCHED
                                              ? database_query(&sandbox->database, WITH_SOURCE "WHERE state = 2", "")
                                              : database_query(&sandbox->database, WITH_SOURCE "WHERE state = 1", ""));
    *changes = (Changes){0};
    FOR_EACH (change, sandbox->unsaved) {
        map_put(sandbox->arena, &unsaved, change->path, change);
        if (change->state == state)
            LIST_ADD(sandbox->arena, changes, *change);
    }
    FOR_EACH (change, saved)
        if (!map_get(&unsaved, change->path))
            LIST_ADD(sandbox->arena, changes, *change);
    FOR_EACH (change, *changes)
        change->source = change->source
                             ? change->source
                             : subpath(sandbox->arena, map_get(&unsaved, change->path) ? SANDBOX_TOP : SANDBOX_CHANGES,
                                       change->path);
    sort_by_path(changes);
    return database_check(&sandbox->database, error);
}

FileChanges as_file_changes(Arena *arena, Changes changes)
{
    FileChanges files = {0};
    FOR_EACH (change, changes)
        LIST_ADD(arena, &files,
                 (FileChange){change->path, fingerprint_mode(change->base), change->mode, change->source});
    return files;
}

void store_put(Sandbox *sandbox, const Change *change)
{
    Database *database = &sandbox->database;
    bool is_in_place = change->source && starts_with(change->source, SANDBOX_CHANGES "/");
    if (change->state == CHANGE_NONE)
        database_run(database, "DELETE FROM changes WHERE path = ?", "s", change->path);
    else
        database_run(database, "REPLACE INTO changes VALUES (?, ?, ?, ?, ?)", "ssiii", change->path, change->base,
                     (int64_t)change->mode, (int64_t)change->state, (int64_t)change->hold);
    if (change->state == CHANGE_NONE || !is_in_place)
        database_run(database, "REPLACE INTO moves VALUES (?, '', ?, ?, 0, ?)", "siis", change->path,
                     (int64_t)change->mode, (int64_t)change->state, change->source);
    /* Where a deleted folder is made again, what was in it needs whiteouts of its own. '0' is the byte after '/'. */
    if (S_ISDIR(change->mode))
        database_run(database,
                     "INSERT OR IGNORE INTO moves SELECT path, '', 0, 1, 0, NULL FROM changes WHERE path > ? AND path "
                     "< ? AND mode = 0",
                     "ss", arena_format(sandbox->arena, "%s/", change->path),
                     arena_format(sandbox->arena, "%s0", change->path));
}

static void subtract(uint64_t *bytes, const struct stat *status)
{
    if (status->st_nlink == 1 || S_ISDIR(status->st_mode))
        *bytes -= MIN(*bytes, entry_bytes(status));
}

/* A folder with no change of its own is there only for its content. */
static void remove_empty_folders(Sandbox *sandbox, const char *path)
{
    SCOPED_ARENA arena = {0};
    for (; !equal(path, "."); path = path_parent(&arena, path)) {
        SCOPED_FD parent = subtree_parent(&sandbox->own, subpath(&arena, SANDBOX_CHANGES, path), W_OK);
        if (store_find(sandbox, path).state != CHANGE_NONE || unlinkat(parent, path_name(path), AT_REMOVEDIR) != 0)
            return;
    }
}

static bool clear_place(Sandbox *sandbox, const Change *move)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    const char *name = path_name(move->path);
    const char *base = base_file(&arena, move->path);
    if (move->state != CHANGE_PENDING && fstatat(sandbox->own.root, base, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        unlinkat(sandbox->own.root, base, 0) == 0)
        subtract(&sandbox->facts.base_bytes, &status);
    SCOPED_FD parent = subtree_parent(&sandbox->own, subpath(&arena, SANDBOX_CHANGES, move->path), W_OK);
    if (parent < 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno_means_absent();
    if (S_ISDIR(status.st_mode) && move->state == CHANGE_NONE)
        return unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOTEMPTY || errno == EEXIST;
    if (S_ISDIR(status.st_mode) && S_ISDIR(move->mode))
        return true;
    subtract(&sandbox->facts.changes_bytes, &status);
    return tree_remove(parent, name);
}

/* A new folder above a change looks like the workspace's, as an overlay shows the topmost one. */
static int open_or_make_folder(Sandbox *sandbox, const char *path, const struct stat *owner)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    int folder = subtree_folder(&sandbox->own,
                                equal(path, ".") ? SANDBOX_CHANGES : subpath(&arena, SANDBOX_CHANGES, path), W_OK);
    if (folder >= 0 || errno != ENOENT || equal(path, "."))
        return folder;
    SCOPED_FD parent = open_or_make_folder(sandbox, path_parent(&arena, path), owner);
    mode_t mode = subtree_status(&sandbox->host, path, &status) && S_ISDIR(status.st_mode) ? status.st_mode : 0755;
    if (parent < 0 || mkdirat(parent, path_name(path), S_IRWXU) != 0 ||
        (file_user() == 0 &&
         fchownat(parent, path_name(path), owner->st_uid, owner->st_gid, AT_SYMLINK_NOFOLLOW) != 0) ||
        fchmodat(parent, path_name(path), mode & ALLPERMS, 0) != 0)
        return -1;
    sandbox->facts.changes_bytes += FOLDER_BYTES;
    return subtree_folder(&sandbox->own, subpath(&arena, SANDBOX_CHANGES, path), W_OK);
}

static bool fill_place(Sandbox *sandbox, const Change *move, const struct stat *owner, LinkMemory *copies)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    const char *name = path_name(move->path);
    /* A private copy needs no whiteouts, and its file system may allow none. */
    if (move->state == CHANGE_NONE || (!move->mode && sandbox->is_copy))
        return true;
    SCOPED_FD folder =
        open_or_make_folder(sandbox, S_ISDIR(move->mode) ? move->path : path_parent(&arena, move->path), owner);
    if (folder < 0)
        return !move->mode && (errno == ENOTDIR || errno == ELOOP);
    if (S_ISDIR(move->mode))
        return true;
    SCOPED_FD source = move->mode ? subtree_parent(&sandbox->own, move->source, X_OK) : -1;
    bool is_made = move->mode ? linkat(source, path_name(move->source), folder, name, 0) == 0 ||
                                    (errno == EMLINK && link_to_copy(&sandbox->own, copies, move->source,
                                                                     subpath(&arena, SANDBOX_CHANGES, move->path)))
                              : mknodat(folder, name, S_IFCHR, 0) == 0;
    if (!is_made || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    sandbox->facts.changes_bytes += entry_bytes(&status);
    return true;
}

/* Each part can be done twice, as the sources stay until the end. */
static const Change *make_moves(Sandbox *sandbox, Changes moves, const struct stat *owner)
{
    LinkMemory copies = {sandbox->arena};
    for (size_t index = moves.count; index--;)
        if (!clear_place(sandbox, &moves.items[index]))
            return &moves.items[index];
    FOR_EACH (move, moves)
        if (!fill_place(sandbox, move, owner, &copies))
            return move;
    for (size_t index = moves.count; index--;) {
        SCOPED_ARENA arena = {0};
        const Change *move = &moves.items[index];
        if (S_ISDIR(move->mode) &&
            !subtree_set_mode(&sandbox->own, subpath(&arena, SANDBOX_CHANGES, move->path), move->mode) &&
            !errno_means_absent())
            return move;
        const char *parent = path_parent(&arena, move->path);
        if (move->state == CHANGE_NONE && !(index && equal(path_parent(&arena, move[-1].path), parent)))
            remove_empty_folders(sandbox, parent);
    }
    return NULL;
}

bool store_carry_out(Sandbox *sandbox, Error *error)
{
    Database *database = &sandbox->database;
    struct stat owner;
    Changes moves = read_changes(sandbox, database_query(database, "SELECT " COLUMNS ", source FROM moves", ""));
    if (!moves.count)
        return database_check(database, error);
    sort_by_path(&moves);
    if (!subtree_status(&sandbox->own, SANDBOX_CHANGES, &owner))
        return sandbox_fail(sandbox, error);
    const Change *failed = make_moves(sandbox, moves, &owner);
    if (failed)
        error_set_errno(error, "cannot keep %s in the sandbox '%s'", failed->path, sandbox->name);
    /* A layer that is merged must never be merged again. */
    if (!(subtree_relock(&sandbox->own) && subtree_relock(&sandbox->host)) || (!failed && !forget_run(sandbox)))
        return !failed && sandbox_fail(sandbox, error);
    if (failed || !facts_save(sandbox, error))
        return false;
    database_begin(database);
    database_run(database, "DELETE FROM moves", "");
    return database_commit(database, error);
}

bool store_update(Sandbox *sandbox, Changes changes, Error *error)
{
    if (!changes.count)
        return database_check(&sandbox->database, error);
    database_begin(&sandbox->database);
    FOR_EACH (change, changes)
        store_put(sandbox, change);
    return database_commit(&sandbox->database, error) && store_carry_out(sandbox, error);
}

bool store_has_moves(Sandbox *sandbox)
{
    return read_changes(sandbox,
                        database_query(&sandbox->database, "SELECT " COLUMNS ", source FROM moves LIMIT 1", ""))
        .count;
}
