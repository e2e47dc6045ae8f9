#include "store/changes.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "store/fingerprint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>

/* What the run saw at a path before it changed it. The mode is 0 if it saw nothing. */
typedef struct {
    Subtree *tree;
    const char *path;
    struct stat status;
} Lower;

static Lower find_lower(Arena *arena, const Layers *layers, const char *path)
{
    Lower lower = {layers->scratch, layers->middle ? subpath(arena, layers->middle, path) : NULL};
    bool is_found = lower.path && subtree_status(lower.tree, lower.path, &lower.status);
    /* Any other error means that a file or a whiteout of the middle layer stands in the place of a folder above. */
    if (!is_found && (!lower.path || errno == ENOENT)) {
        lower = (Lower){layers->host, path};
        is_found = subtree_status(lower.tree, path, &lower.status);
    }
    if (!is_found || is_whiteout(&lower.status))
        lower.status.st_mode = 0;
    return lower;
}

void add_written(Arena *arena, const Layers *layers, FileChange change, const struct stat *status, RunChanges *found)
{
    Lower lower = change.before == change.after ? find_lower(arena, layers, change.path) : (Lower){0};
    /* A private copy shares its inodes with the earlier changes, so there the old version has gone. */
    bool may_be_same = lower.status.st_mode == change.after && lower.status.st_size == status->st_size &&
                       (lower.status.st_ino != status->st_ino || lower.status.st_dev != status->st_dev);
    const char *old = may_be_same ? fingerprint_of(lower.tree, lower.path, change.path) : NULL;
    const char *own = old ? fingerprint_of(layers->scratch, change.source, change.path) : NULL;
    LIST_ADD(arena, own && equal(old, own) ? &found->touched : &found->changed, change);
}

typedef struct {
    Arena *arena;
    const Layers *layers;
    RunChanges *found;
    const char *opaque; /* below this folder of the top layer, nothing shows through */
    int failure;
} Comparison;

static void add_deleted(Comparison *comparison, const char *path, mode_t before);

/* Lists as deleted what the lower layers have in a folder, and `kept` (or -1) lacks. */
static void add_deleted_content(Comparison *comparison, const char *path, int kept)
{
    Arena *arena = comparison->arena;
    const Layers *layers = comparison->layers;
    StringList names = {0};
    Map seen = {0};
    /* A folder that cannot be listed cannot have been emptied either. */
    if (layers->middle)
        (void)subtree_list(layers->scratch, subpath(arena, layers->middle, path), &names);
    (void)subtree_list(layers->host, path, &names);
    FOR_EACH (name, names) {
        struct stat status;
        if (map_get(&seen, *name) || (kept >= 0 && fstatat(kept, *name, &status, AT_SYMLINK_NOFOLLOW) == 0))
            continue;
        map_put(arena, &seen, *name, &seen);
        const char *inner = subpath(arena, path, *name);
        add_deleted(comparison, inner, find_lower(arena, layers, inner).status.st_mode);
    }
}

static void add_deleted(Comparison *comparison, const char *path, mode_t before)
{
    if (before)
        LIST_ADD(comparison->arena, &comparison->found->changed, (FileChange){path, before, 0});
    if (S_ISDIR(before))
        add_deleted_content(comparison, path, -1);
}

bool is_opaque(int folder)
{
    char value = 0;
    return getxattr(fd_path(folder).path, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

static bool compare_folder(Comparison *comparison, FileChange change)
{
    errno = ENAMETOOLONG;
    if (strlen(change.path) > FOLDER_PATH_MAX)
        return false;
    if (change.before != change.after)
        LIST_ADD(comparison->arena, &comparison->found->changed, change);
    if (!S_ISDIR(change.before))
        return true;
    SCOPED_FD folder = subtree_folder(comparison->layers->scratch, change.source, R_OK);
    if (folder >= 0 && !comparison->opaque && is_opaque(folder))
        comparison->opaque = change.path;
    if (folder >= 0 && comparison->opaque)
        add_deleted_content(comparison, change.path, folder);
    /* A session's job may have removed it just now. */
    return folder >= 0 || errno_means_absent();
}

static TreeStep compare_entry(const TreeEntry *entry, void *context)
{
    Comparison *comparison = context;
    Arena *arena = comparison->arena;
    const char *path = arena_string(arena, entry->path);
    FileChange change = {path, find_lower(arena, comparison->layers, path).status.st_mode, entry->status.st_mode,
                         subpath(arena, comparison->layers->top, path)};
    if (comparison->opaque && !path_within(path, comparison->opaque))
        comparison->opaque = NULL;
    if (is_whiteout(&entry->status)) {
        add_deleted(comparison, path, change.before);
    } else if (!S_ISDIR(change.after)) {
        add_written(arena, comparison->layers, change, &entry->status, comparison->found);
        if (S_ISDIR(change.before))
            add_deleted_content(comparison, path, -1);
    } else if (!compare_folder(comparison, change)) {
        comparison->failure = errno;
        return TREE_STOP;
    }
    return TREE_ENTER;
}

bool overlay_changes(Arena *arena, const Layers *layers, RunChanges *found)
{
    Comparison comparison = {arena, layers, found};
    SCOPED_FD top = subtree_folder(layers->scratch, layers->top, R_OK);
    bool is_complete = top < 0 ? errno == ENOENT : tree_walk(top, compare_entry, &comparison);
    int cause = comparison.failure ? comparison.failure : errno;
    sort_changes(&found->changed);
    errno = cause;
    return is_complete;
}

int compare_paths(const char *first, const char *second)
{
    const unsigned char *a = (const unsigned char *)first;
    const unsigned char *b = (const unsigned char *)second;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

static int compare_changes(const void *first, const void *second)
{
    return compare_paths(((const FileChange *)first)->path, ((const FileChange *)second)->path);
}

void sort_changes(FileChanges *changes)
{
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *changes->items, compare_changes);
}

bool change_is_implied(FileChanges changes, const FileChange *change)
{
    bool has_content = change + 1 < changes.items + changes.count && path_within(change[1].path, change->path);
    return S_ISDIR(change->before | change->after) && has_content && !(change->before && change->after);
}

size_t count_changes(FileChanges changes)
{
    size_t count = 0;
    FOR_EACH (change, changes)
        count += !change_is_implied(changes, change);
    return count;
}
