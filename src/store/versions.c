/* The versions that a sandbox keeps beside its own: the bases, and those that had to give way. */
#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/store.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define BASES "base"

enum { NUMBERS_MAX = 100000 };

const char *base_file(Arena *arena, const char *path)
{
    return subpath(arena, BASES, hash_of(arena, text_of(path)));
}

bool payload_may_read(const Sandbox *sandbox, Subtree *tree, const char *path)
{
    struct stat top;
    struct stat status;
    return file_user() != 0 || (fstat(sandbox->host.root, &top) == 0 && subtree_status(tree, path, &status) &&
                                owner_may_read(&top, &status));
}

/* Deleting a large tree must not use up the room that edits need. No patch shows git's own files. */
static bool is_worth_keeping(const Sandbox *sandbox, const struct stat *status, const char *path, bool is_deleted)
{
    return (S_ISREG(status->st_mode) || S_ISLNK(status->st_mode)) && !git_path_is_internal(path) &&
           sandbox->facts.base_bytes + entry_bytes(status) <= sandbox->facts.disk_limit / (is_deleted ? 2 : 1) &&
           disk_has_room(sandbox, entry_bytes(status));
}

const char *base_keep(Sandbox *sandbox, Subtree *tree, const char *source, const char *path, bool is_deleted)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    int folder = sandbox->own.root;
    const char *file = base_file(&arena, path);
    if (!subtree_status(tree, source, &status) || !is_worth_keeping(sandbox, &status, path, is_deleted) ||
        (tree == &sandbox->host && !payload_may_read(sandbox, tree, source)))
        return fingerprint_of(tree, source, path);
    SCOPED_FD parent = subtree_parent(tree, source, X_OK);
    if ((mkdirat(folder, BASES, 0700) != 0 && errno != EEXIST) || !tree_remove(folder, file) ||
        !entry_copy((Spot){parent, path_name(source)}, (Spot){folder, file},
                    status.st_mode & ~(mode_t)(S_ISUID | S_ISGID),
                    &(struct stat){.st_uid = file_user(), .st_gid = file_group()})) {
        /* Without its content a base still shows a conflict, and the workspace may still have it. */
        (void)unlinkat(folder, file, 0);
        return fingerprint_of(tree, source, path);
    }
    sandbox->facts.base_bytes += entry_bytes(&status);
    return fingerprint_of(&sandbox->own, file, path);
}

const char *base_find(Sandbox *sandbox, const Change *change, Subtree **tree)
{
    Subtree *trees[] = {&sandbox->own, &sandbox->host};
    const char *paths[] = {base_file(sandbox->arena, change->path), change->path};
    for (size_t index = 0; index < COUNT_OF(trees); index++) {
        const char *fingerprint = fingerprint_of(*tree = trees[index], paths[index], change->path);
        if (fingerprint && have_same_content(fingerprint, change->base) &&
            (*tree == &sandbox->own || payload_may_read(sandbox, *tree, change->path)))
            return paths[index];
    }
    return NULL;
}

static int open_kept_folder(Sandbox *sandbox, const char *path)
{
    SCOPED_ARENA arena = {0};
    int folder = open_deep(sandbox->own.root, path, O_PATH | O_DIRECTORY);
    if (folder >= 0 || errno != ENOENT)
        return folder;
    SCOPED_FD parent = open_kept_folder(sandbox, path_parent(&arena, path));
    return parent >= 0 && mkdirat(parent, path_name(path), 0700) == 0
               ? open_beneath(parent, path_name(path), O_PATH | O_DIRECTORY)
               : -1;
}

const char *keep_aside(Sandbox *sandbox, int folder, const char *name, const char *path)
{
    Arena *arena = sandbox->arena;
    struct stat status;
    /* The first numbered folder in which that path is free. */
    for (unsigned number = 1; number < NUMBERS_MAX; number++) {
        const char *place = arena_format(arena, SANDBOX_KEPT "/%u/%s", number, path);
        SCOPED_FD parent = open_kept_folder(sandbox, path_parent(arena, place));
        if (parent < 0 && errno != ENOTDIR && errno != ELOOP && errno != EACCES)
            return NULL;
        if (parent < 0 || fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        bool is_moved = renameat(folder, name, parent, path_name(path)) == 0 ||
                        (copy_tree((Spot){folder, name}, (Spot){parent, path_name(path)}) &&
                         syncfs(sandbox->own.root) == 0 && tree_remove(folder, name));
        return is_moved ? subpath(arena, sandbox->path, place) : NULL;
    }
    return NULL;
}
