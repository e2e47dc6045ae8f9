#include "workspace/changes.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    int workspace;
    FileChanges *changes;
    StringList *unchanged;
    const char *opaque;  /* below this folder of the layer, nothing of the workspace shows through */
    const char *deleted; /* the folder whose content is being listed as deleted */
    int failure;
} Comparison;

static void add_change(Comparison *comparison, const char *path, mode_t before, mode_t after)
{
    LIST_ADD(comparison->arena, comparison->changes,
             (FileChange){arena_string(comparison->arena, path), before, after, comparison->opaque != NULL});
}

static TreeStep add_deleted_entry(const TreeEntry *entry, void *context)
{
    Comparison *comparison = context;
    add_change(comparison, arena_format(comparison->arena, "%s/%s", comparison->deleted, entry->path),
               entry->status.st_mode, 0);
    return TREE_ENTER;
}

static bool add_deleted_content(Comparison *comparison, const char *path)
{
    SCOPED_FD folder = open_beneath(comparison->workspace, path, O_PATH | O_DIRECTORY);
    comparison->deleted = path;
    return folder >= 0 && tree_walk(folder, add_deleted_entry, comparison);
}

static bool add_deleted(Comparison *comparison, const char *path, mode_t before)
{
    add_change(comparison, path, before, 0);
    return !S_ISDIR(before) || add_deleted_content(comparison, path);
}

static bool has_same_bytes(int first, int second, off_t size)
{
    enum { CHUNK = 16384 };
    char chunks[2][CHUNK];
    for (; size > 0; size -= CHUNK) {
        size_t length = size < CHUNK ? (size_t)size : CHUNK;
        if (!read_exactly(first, chunks[0], length) || !read_exactly(second, chunks[1], length) ||
            memcmp(chunks[0], chunks[1], length) != 0)
            return false;
    }
    return true;
}

/* Opening for writing, or touch, copies a file up without changing it. */
static bool is_unchanged(const Comparison *comparison, const TreeEntry *entry, int lower, const struct stat *before)
{
    if (before->st_mode != entry->status.st_mode || before->st_size != entry->status.st_size)
        return false;
    if (S_ISLNK(before->st_mode)) {
        const char *old_target = read_link(comparison->arena, lower, "");
        const char *new_target = read_link(comparison->arena, entry->folder, entry->name);
        return old_target && new_target && equal(old_target, new_target);
    }
    if (!S_ISREG(before->st_mode))
        return true;
    SCOPED_FD old_file = open(fd_path(lower).path, O_RDONLY | O_CLOEXEC);
    SCOPED_FD new_file = tree_open(entry->folder, entry->name);
    return old_file >= 0 && new_file >= 0 && has_same_bytes(old_file, new_file, before->st_size);
}

static bool is_opaque(int folder)
{
    char value = 0;
    return fgetxattr(folder, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

/* A folder that was deleted and made again hides all that the workspace has under its name. */
static bool compare_folder(Comparison *comparison, const TreeEntry *entry, int lower)
{
    SCOPED_FD upper = tree_open(entry->folder, entry->name);
    if (upper < 0)
        return false;
    if (!comparison->opaque && is_opaque(upper))
        comparison->opaque = arena_string(comparison->arena, entry->path);
    if (!comparison->opaque)
        return true;

    SCOPED_FOLDER *hidden = folder_list(lower);
    for (const struct dirent *old; hidden && (old = folder_next(hidden));) {
        struct stat status;
        if (fstatat(upper, old->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT)
            continue;
        if (fstatat(lower, old->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !add_deleted(comparison,
                         arena_format(comparison->arena, "%s%s%s", entry->path, *entry->path ? "/" : "", old->d_name),
                         status.st_mode))
            return false;
    }
    return hidden && !errno;
}

static void add_if_changed(Comparison *comparison, const TreeEntry *entry, mode_t before, bool is_changed)
{
    if (is_changed)
        add_change(comparison, entry->path, before, entry->status.st_mode);
    else
        LIST_ADD(comparison->arena, comparison->unchanged, arena_string(comparison->arena, entry->path));
}

static bool compare_entry(Comparison *comparison, const TreeEntry *entry)
{
    if (comparison->opaque && *comparison->opaque && !path_within(entry->path, comparison->opaque))
        comparison->opaque = NULL;
    mode_t after = entry->status.st_mode;
    bool is_whiteout = S_ISCHR(after) && entry->status.st_rdev == 0;
    struct stat before;
    SCOPED_FD lower = open_beneath(comparison->workspace, entry->path, O_PATH | O_NOFOLLOW);
    if (lower < 0 || fstat(lower, &before) != 0) {
        bool is_absent = errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG;
        if (is_absent && !is_whiteout)
            add_change(comparison, entry->path, 0, after);
        return is_absent;
    }
    if (is_whiteout)
        return add_deleted(comparison, entry->path, before.st_mode);
    if (S_ISDIR(before.st_mode) && S_ISDIR(after)) {
        add_if_changed(comparison, entry, before.st_mode, before.st_mode != after);
        return compare_folder(comparison, entry, lower);
    }
    add_if_changed(comparison, entry, before.st_mode, !is_unchanged(comparison, entry, lower, &before));
    return !S_ISDIR(before.st_mode) || add_deleted_content(comparison, entry->path);
}

static TreeStep visit_layer(const TreeEntry *entry, void *context)
{
    Comparison *comparison = context;
    if (compare_entry(comparison, entry))
        return TREE_ENTER;
    comparison->failure = errno;
    return TREE_STOP;
}

/* '/' sorts before every other byte, which keeps a folder's content together. */
static int compare_paths(const void *first, const void *second)
{
    const unsigned char *a = (const unsigned char *)((const FileChange *)first)->path;
    const unsigned char *b = (const unsigned char *)((const FileChange *)second)->path;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

void sort_changes(FileChanges *changes)
{
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *changes->items, compare_paths);
}

bool layer_changes(Arena *arena, int layer, int workspace, bool is_copy, FileChanges *changes, StringList *unchanged,
                   Error *error)
{
    Comparison comparison = {.arena = arena,
                             .workspace = workspace,
                             .changes = changes,
                             .unchanged = unchanged,
                             .opaque = is_copy ? "" : NULL};
    bool is_complete = (!is_copy || compare_folder(&comparison, &(TreeEntry){layer, ".", ""}, workspace)) &&
                       tree_walk(layer, visit_layer, &comparison);
    int cause = comparison.failure ? comparison.failure : errno;
    sort_changes(changes);
    return is_complete || fail(error, "cannot list all changes to the workspace: %s", strerror(cause));
}
