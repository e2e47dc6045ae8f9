#include "store/migrate.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/fingerprint.h"
#include "store/journal.h"
#include "store/notes.h"
#include "store/run.h"
#include "store/store.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define INTERRUPTED "applying"

typedef struct {
    Sandbox *sandbox;
    Map bases;
    StringList based;
    LIST_OF(Journal) journals;
} Migration;

static void set_base(Migration *migration, const char *path, const char *fingerprint)
{
    if (!map_get(&migration->bases, path))
        LIST_ADD(migration->sandbox->arena, &migration->based, path);
    map_put(migration->sandbox->arena, &migration->bases, path, (void *)fingerprint);
}

static bool read_bases(Migration *migration)
{
    StringList bases = {0};
    StringList conflicts = {0};
    if (!read_noted_paths(migration->sandbox, "bases", &bases) ||
        !read_noted_paths(migration->sandbox, "conflicts", &conflicts))
        return false;
    FOR_EACH (path, conflicts)
        set_base(migration, *path, "?");
    for (size_t at = 0; at + 1 < bases.count; at += 2)
        set_base(migration, bases.items[at], bases.items[at + 1]);
    return true;
}

/* Gives today's fingerprint if the entry is that version, and else NULL. The two differ for holes and git's index. */
static const char *upgraded(Subtree *tree, const char *path, const char *original, const char *old)
{
    const char *now = fingerprint_of(tree, path, original);
    if (!now || equal(now, old))
        return now;
    const char *plain = fingerprint_mode(now) == fingerprint_mode(old) && S_ISREG(fingerprint_mode(old))
                            ? plain_fingerprint_of(tree, path)
                            : NULL;
    return plain && equal(plain, old) ? now : NULL;
}

/* The old layer may hold the only copy of what was applied. */
static bool upgrade_step(const Journal *journal, Step *step)
{
    Sandbox *sandbox = journal->sandbox;
    const char *own = subpath(sandbox->arena, SANDBOX_TOP, step->path);
    const char *before =
        upgraded(&sandbox->own, step_file(journal, step, BEFORE), step->path, step->fingerprint[BEFORE]);
    const char *in_layer = upgraded(&sandbox->own, own, step->path, step->fingerprint[AFTER]);
    const char *after =
        in_layer ? in_layer : upgraded(&sandbox->host, step->path, step->path, step->fingerprint[AFTER]);
    step->fingerprint[BEFORE] = before ? before : step->fingerprint[BEFORE];
    step->fingerprint[AFTER] = after ? after : step->fingerprint[AFTER];
    step->base = step_changes_nothing(step) ? NULL : step->fingerprint[BEFORE];
    if (!in_layer || !step_mode(step, AFTER) || S_ISDIR(step_mode(step, AFTER)))
        return true;
    SCOPED_FD parent = subtree_parent(&sandbox->own, own, X_OK);
    return tree_remove(sandbox->own.root, step_file(journal, step, AFTER)) &&
           linkat(parent, path_name(own), sandbox->own.root, step_file(journal, step, AFTER), 0) == 0;
}

/* Fails with ENOENT if the folder has none. */
static bool read_journal(Migration *migration, const char *folder)
{
    Sandbox *sandbox = migration->sandbox;
    StringList strings = {0};
    Journal journal = {sandbox, (int64_t)migration->journals.count + 1, folder};
    if (!read_strings(sandbox->arena, sandbox->own.root, subpath(sandbox->arena, folder, "journal"), &strings))
        return false;
    for (size_t at = 0; at + 2 < strings.count; at += 3)
        LIST_ADD(sandbox->arena, &journal.steps,
                 (Step){(int64_t)at / 3, strings.items[at], {strings.items[at + 1], strings.items[at + 2]}});
    FOR_EACH (step, journal.steps) {
        /* An interrupted apply will be reverted, so its changes start from what was there before. */
        if (equal(folder, INTERRUPTED)) {
            SCOPED_FD parent = subtree_parent(&sandbox->host, step->path, X_OK);
            (void)unlinkat(parent, TEMPORARY_PREFIX "unfinished", 0);
        }
        if (!upgrade_step(&journal, step))
            return false;
        if (equal(folder, INTERRUPTED))
            set_base(migration, step->path, step->fingerprint[BEFORE]);
    }
    LIST_ADD(sandbox->arena, &migration->journals, journal);
    return true;
}

static bool read_journals(Migration *migration)
{
    while (read_journal(migration, arena_format(migration->sandbox->arena, "undo/%zu", migration->journals.count + 1)))
        continue;
    return errno == ENOENT && (read_journal(migration, INTERRUPTED) || errno == ENOENT);
}

/* A private copy had a base for all that it was given, which is what a manifest says. So had a deletion. */
static bool find_old_changes(const Migration *migration, RunChanges *found)
{
    Sandbox *sandbox = migration->sandbox;
    Layers layers = {&sandbox->own, SANDBOX_TOP, NULL, &sandbox->host};
    Manifest manifest = {0};
    struct stat status;
    *found = (RunChanges){0};
    if (!subtree_status(&sandbox->own, SANDBOX_TOP, &status))
        return errno == ENOENT;
    FOR_EACH (path, migration->based) {
        const char *base = map_get(&migration->bases, *path);
        if (equal(base, ABSENT))
            continue;
        base = equal(base, "?") ? unknown_fingerprint(sandbox->arena, 0) : base;
        LIST_ADD(sandbox->arena, &manifest.entries, (ManifestEntry){*path, "", base});
        if (!sandbox->is_copy && sandbox->host.root < 0 &&
            (!subtree_status(&sandbox->own, subpath(sandbox->arena, SANDBOX_TOP, *path), &status) ||
             is_whiteout(&status)))
            LIST_ADD(sandbox->arena, &found->changed, (FileChange){*path, fingerprint_mode(base), 0});
    }
    return sandbox->is_copy ? copy_changes(sandbox->arena, &layers, &manifest, found)
                            : overlay_changes(sandbox->arena, &layers, found);
}

/* Where an interrupted apply has got to, the layer looks like the workspace, but only until that is rolled back. */
static void add_interrupted_changes(const Migration *migration, FileChanges *changes)
{
    Sandbox *sandbox = migration->sandbox;
    Map known = {0};
    FOR_EACH (change, *changes)
        map_put(sandbox->arena, &known, change->path, &known);
    FOR_EACH (journal, migration->journals) {
        FOR_EACH (step, journal->steps) {
            if (!equal(journal->folder, INTERRUPTED) || step_changes_nothing(step) || map_get(&known, step->path))
                continue;
            struct stat status;
            const char *source = subpath(sandbox->arena, SANDBOX_TOP, step->path);
            bool is_there = subtree_status(&sandbox->own, source, &status) && !is_whiteout(&status);
            if (is_there || !step_mode(step, AFTER))
                LIST_ADD(sandbox->arena, changes,
                         (FileChange){step->path, step_mode(step, BEFORE), is_there ? status.st_mode : 0,
                                      is_there ? source : NULL});
        }
    }
    sort_changes(changes);
}

static const char *base_of(Migration *migration, const FileChange *change)
{
    Sandbox *sandbox = migration->sandbox;
    const char *old = map_get(&migration->bases, change->path);
    if (!old)
        return sandbox->run_start.tv_sec && !sandbox->is_copy ? settle_base(sandbox, change) : ABSENT;
    if (equal(old, "?"))
        return unknown_fingerprint(sandbox->arena, change->before);
    const char *base = upgraded(&sandbox->host, change->path, change->path, old);
    if (base)
        (void)base_keep(sandbox, &sandbox->host, change->path, change->path, !change->after);
    else if (change->source)
        base = upgraded(&sandbox->own, change->source, change->path, old);
    return base ? base : old;
}

static bool read_old_layout(Migration *migration)
{
    Sandbox *sandbox = migration->sandbox;
    RunChanges found;
    if (!read_bases(migration) || !read_journals(migration))
        return false;
    if (!find_old_changes(migration, &found)) {
        SCOPED_FD scratch =
            errno == ENAMETOOLONG ? open_beneath(sandbox->own.root, SANDBOX_SCRATCH, O_PATH | O_DIRECTORY) : -1;
        if (scratch < 0 || !subtree_relock(&sandbox->own) || flatten_scratch(scratch) < 0 ||
            !find_old_changes(migration, &found))
            return false;
    }
    add_interrupted_changes(migration, &found.changed);
    FOR_EACH (change, found.changed) {
        Change update = settle_change(sandbox, change, base_of(migration, change));
        if (update.state == CHANGE_PENDING)
            LIST_ADD(sandbox->arena, &sandbox->unsaved, update);
    }
    return subtree_relock(&sandbox->own) && subtree_relock(&sandbox->host);
}

static bool make_changes_folder(const Sandbox *sandbox)
{
    struct stat owner;
    int folder = sandbox->own.root;
    return (mkdirat(folder, SANDBOX_SCRATCH, 0700) == 0 || errno == EEXIST) &&
           (mkdirat(folder, SANDBOX_CHANGES, 0700) == 0 || errno == EEXIST) &&
           fstatat(folder, SANDBOX_SCRATCH, &owner, 0) == 0 &&
           (file_user() != 0 || fchownat(folder, SANDBOX_CHANGES, owner.st_uid, owner.st_gid, 0) == 0);
}

bool migrate_layout_1(Sandbox *sandbox, Error *error)
{
    Migration migration = {sandbox};
    int folder = sandbox->own.root;
    if (!tree_remove(folder, DATABASE_FILE "-journal") || !tree_remove(folder, DATABASE_FILE) ||
        !read_old_layout(&migration))
        return fail_errno(error, "cannot read the sandbox %s, which an earlier jailexec made", sandbox->path);
    if (!sandbox_has_workspace(sandbox, error) || (!make_changes_folder(sandbox) && !sandbox_fail(sandbox, error)))
        return false;
    database_begin(&sandbox->database);
    FOR_EACH (change, sandbox->unsaved)
        store_put(sandbox, change);
    FOR_EACH (journal, migration.journals)
        journal_put(journal, equal(journal->folder, INTERRUPTED));
    if (!database_commit(&sandbox->database, error) || !sandbox_write_about(sandbox, error))
        return false;
    sandbox->layout = SANDBOX_LAYOUT;
    sandbox->unsaved = (Changes){0};
    return (tree_remove(folder, "bases") && tree_remove(folder, "conflicts")) || sandbox_fail(sandbox, error);
}
