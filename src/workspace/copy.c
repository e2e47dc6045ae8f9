/* The private copy: copy-on-write for a workspace that overlayfs cannot serve. */
#include "base/fd.h"
#include "base/tree.h"
#include "base/units.h"
#include "workspace/entry.h"
#include "workspace/layer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BLOCK_BYTES = 4096 };

typedef struct {
    Layer *layer;
    StringList left_out;
    struct stat top;
    struct stat owner;
    uint64_t room;
    FileChanges folders; /* they get their modes last, as a mode may forbid filling them */
    int failure;
} Copier;

/* Root could read more than the payload, which has only the rights of the workspace's owner. */
static bool is_readable(const Copier *copier, const TreeEntry *entry)
{
    const struct stat *status = &entry->status;
    if (S_ISLNK(status->st_mode))
        return true;
    if (geteuid() == 0)
        return owner_may_read(&copier->top, status);
    return status->st_uid == geteuid() ||
           faccessat(entry->folder, entry->name, S_ISDIR(status->st_mode) ? R_OK | X_OK : R_OK, AT_EACCESS) == 0;
}

static TreeStep copy_entry(const TreeEntry *entry, void *context)
{
    Copier *copier = context;
    Layer *layer = copier->layer;
    mode_t mode = entry->status.st_mode;
    if (!(S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) || list_contains(copier->left_out, entry->path) ||
        !is_readable(copier, entry))
        return TREE_SKIP;
    uint64_t size = ((uint64_t)entry->status.st_size / BLOCK_BYTES + 1) * BLOCK_BYTES;
    if (size >= copier->room) {
        copier->failure = EFBIG;
        return TREE_STOP;
    }
    copier->room -= size;

    const char *path = arena_string(layer->arena, entry->path);
    SCOPED_FD parent = entry_parent(layer->arena, layer->upper, path);
    if (parent < 0 || !entry_copy(layer->arena, entry->folder, entry->name, parent, entry->name,
                                  S_ISDIR(mode) ? S_IRWXU : mode & ACCESSPERMS, &copier->owner)) {
        copier->failure = errno;
        return TREE_STOP;
    }
    if (S_ISDIR(mode))
        LIST_ADD(layer->arena, &copier->folders, (FileChange){.path = path, .after = mode});
    layer_set_base(layer, path, entry_fingerprint(layer->arena, S_ISDIR(mode) ? layer->workspace : layer->upper, path));
    return TREE_ENTER;
}

static bool copy_all(Copier *copier)
{
    const Layer *layer = copier->layer;
    if (fstat(layer->workspace, &copier->top) != 0 || !tree_walk(layer->workspace, copy_entry, copier))
        return false;
    for (size_t index = copier->folders.count; index--;)
        if (fchmodat(layer->upper, copier->folders.items[index].path, copier->folders.items[index].after & ALLPERMS,
                     0) != 0)
            return false;
    return fchownat(layer->upper, "", copier->owner.st_uid, copier->owner.st_gid, AT_EMPTY_PATH) == 0 &&
           chmod(fd_path(layer->upper).path, copier->top.st_mode & ALLPERMS) == 0;
}

bool layer_fill(Layer *layer, StringList left_out, const HostIdentity *owner, uint64_t limit, Error *error)
{
    Copier copier = {
        .layer = layer, .left_out = left_out, .owner = {.st_uid = owner->uid, .st_gid = owner->gid}, .room = limit};
    if (copy_all(&copier))
        return true;
    errno = copier.failure ? copier.failure : errno;
    if (errno == EFBIG)
        return fail(error,
                    "this workspace needs a private copy, and is larger than %s; raise --disk, or use --workspace-mode "
                    "ro or rw",
                    describe_size(layer->arena, limit));
    return fail_errno(error, "cannot make a private copy of the workspace");
}
