#include "store/usage.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "model/image.h"
#include "model/plan.h"
#include "store/changes.h"
#include "store/entry.h"
#include "store/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/param.h>

enum { INODE_BYTES = 1024 };

uint64_t entry_bytes(const struct stat *status)
{
    return MAX((uint64_t)status->st_blocks * S_BLKSIZE, INODE_BYTES);
}

static TreeStep add_entry(const TreeEntry *entry, void *context)
{
    DiskUsage *usage = context;
    if (usage->may_go_on && !usage->may_go_on(usage->context))
        return TREE_STOP;
    if (!S_ISDIR(entry->status.st_mode) && entry->status.st_nlink > 1) {
        const char *key = inode_key(usage->arena, &entry->status);
        if (map_get(&usage->linked, key))
            return TREE_ENTER;
        map_put(usage->arena, &usage->linked, key, usage);
    }
    usage->bytes += entry_bytes(&entry->status);
    return usage->bytes < usage->limit ? TREE_ENTER : TREE_STOP;
}

static bool walk_folder(int parent, const char *name, TreeVisitor *visit, void *context)
{
    SCOPED_FD folder = open_beneath(parent, name, O_PATH | O_DIRECTORY);
    return folder < 0 ? errno == ENOENT : tree_walk(folder, visit, context) || errno == ECANCELED;
}

bool usage_add_folder(DiskUsage *usage, int parent, const char *name)
{
    return walk_folder(parent, name, add_entry, usage);
}

/*
 * overlayfs makes each folder that it copies up in its work folder, with mode 000 at first. A walk that lifted that
 * mode and put it back would undo the real one. Nothing stays there, so there is nothing to count.
 */
static bool is_overlays_own(const char *path_in_scratch)
{
    return equal(path_in_scratch, SCRATCH_LAYER_WORK) || equal(path_in_scratch, SCRATCH_SYSTEM_WORK);
}

static TreeStep add_sandbox_entry(const TreeEntry *entry, void *context)
{
    return path_within(entry->path, SANDBOX_SCRATCH) && is_overlays_own(path_below(entry->path, SANDBOX_SCRATCH))
               ? TREE_SKIP
               : add_entry(entry, context);
}

bool usage_add_sandbox(DiskUsage *usage, int sandbox)
{
    return walk_folder(sandbox, ".", add_sandbox_entry, usage);
}

static TreeStep add_scratch_entry(const TreeEntry *entry, void *context)
{
    return equal(entry->path, SCRATCH_CHANGES) || is_overlays_own(entry->path) ? TREE_SKIP : add_entry(entry, context);
}

bool usage_add_scratch(DiskUsage *usage, int scratch)
{
    return walk_folder(scratch, ".", add_scratch_entry, usage);
}

typedef struct {
    DiskUsage *usage;
    int layer;
} CoveredWalk;

static TreeStep add_uncovered_entry(const TreeEntry *entry, void *context)
{
    const CoveredWalk *walk = context;
    struct stat above;
    SCOPED_FD cover = walk->layer < 0 ? -1 : open_deep(walk->layer, entry->path, O_PATH | O_NOFOLLOW);
    if (cover < 0 || fstat(cover, &above) != 0)
        return add_entry(entry, walk->usage);
    return S_ISDIR(above.st_mode) && S_ISDIR(entry->status.st_mode) && !is_opaque(cover) ? TREE_ENTER : TREE_SKIP;
}

bool usage_add_earlier_changes(DiskUsage *usage, int scratch)
{
    SCOPED_FD layer = open_beneath(scratch, SCRATCH_LAYER, O_PATH | O_DIRECTORY);
    return walk_folder(scratch, SCRATCH_CHANGES, add_uncovered_entry, &(CoveredWalk){usage, layer});
}

typedef struct {
    int tmp;
    int moved;
    int failure;
} Flattener;

/* Moving a folder writes to it, and to the folder that it leaves. */
static TreeStep hoist_if_deep(const TreeEntry *entry, void *context)
{
    Flattener *flattener = context;
    const char *inside = strchrnul(entry->path, '/');
    if (equal(entry->path, SCRATCH_CHANGES) || is_overlays_own(entry->path))
        return TREE_SKIP;
    if (!S_ISDIR(entry->status.st_mode) || strlen(inside) <= FOLDER_PATH_MAX + 1)
        return TREE_ENTER;
    char name[32];
    (void)snprintf(name, sizeof name, "too-deep-%08x", randombytes_random());
    if (chmod(fd_path(entry->folder).path, S_IRWXU) != 0 || fchmodat(entry->folder, entry->name, S_IRWXU, 0) != 0 ||
        renameat(entry->folder, entry->name, flattener->tmp, name) != 0) {
        flattener->failure = errno;
        return TREE_STOP;
    }
    flattener->moved++;
    return TREE_SKIP;
}

int flatten_scratch(int scratch)
{
    SCOPED_FD tmp = open_beneath(scratch, "tmp", O_PATH | O_DIRECTORY);
    Flattener flattener = {tmp};
    if (tmp < 0 || chmod(fd_path(tmp).path, 01777) != 0)
        return -1;
    for (int before = -1; before != flattener.moved;) {
        before = flattener.moved;
        if (!tree_walk(scratch, hoist_if_deep, &flattener)) {
            errno = flattener.failure ? flattener.failure : errno;
            return -1;
        }
    }
    return flattener.moved;
}
