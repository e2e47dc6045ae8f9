#include "gate/overlay.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/units.h"
#include "store/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SAME_MOUNT = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV };

/* `path` is in the jail. */
static bool layer_has(const Gate *gate, const char *layer, const char *path)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD entry =
        open_deep(gate->setup->scratch, arena_format(&arena, "%s/%s", layer, path_below(path, gate->plan->folder)),
                  O_PATH | O_NOFOLLOW);
    return entry >= 0;
}

void note_copy_up(Gate *gate, Arena *arena, const Target *file)
{
    uint64_t size = (uint64_t)file->status.st_size;
    uint64_t limit = gate->setup->limits.disk;
    if (!S_ISREG(file->status.st_mode) || size < limit / 8 || size <= gate->files.largest_copy_up ||
        layer_has(gate, SCRATCH_LAYER, file->path) || layer_has(gate, SCRATCH_CHANGES, file->path))
        return;
    gate->files.largest_copy_up = size;
    report(gate->front, (Report){REPORT_COPY_UP, .text = path_below(file->path, gate->plan->folder), .bytes = size});
    if (size >= limit)
        report_limit(gate->front, REASON_DISK, "needs more scratch space; the limit is %s (--disk)",
                     describe_size(arena, limit));
}

/*
 * overlayfs would link to a copy of the object, which git takes for tampering. If the link fails, git copies the file
 * instead.
 */
bool breaks_gits_link(const Gate *gate, const Caller *caller, const Target *source)
{
    const char *program = strstr(source->path, "/objects/") && !layer_has(gate, SCRATCH_LAYER, source->path)
                              ? caller_link(caller, "exe")
                              : NULL;
    return program && equal(path_name(program), "git");
}

/* A mask is a mount, and from here it could be moved with the file that it hides. So no mount may lie in the folder. */
static TreeStep copy_up(const TreeEntry *entry, void *context)
{
    const Gate *gate = context;
    if (channel_has_message(&gate->front->channel, 0))
        return TREE_STOP;
    SCOPED_FD same = open_resolving(entry->folder, entry->name, O_PATH | O_NOFOLLOW, SAME_MOUNT);
    return same >= 0 && (S_ISDIR(entry->status.st_mode) ||
                         utimensat(entry->folder, entry->name,
                                   (struct timespec[]){entry->status.st_atim, entry->status.st_mtim},
                                   AT_SYMLINK_NOFOLLOW) == 0)
               ? TREE_ENTER
               : TREE_STOP;
}

static bool move_folder(Spot from, Spot to, unsigned depth, bool may_go_back);

static bool move_content(int source, int target, unsigned depth, bool may_go_back)
{
    SCOPED_FOLDER *listing = folder_list(source);
    for (const struct dirent *entry; listing && (entry = folder_next(listing));) {
        SCOPED_FD same = open_resolving(source, entry->d_name, O_PATH | O_NOFOLLOW, SAME_MOUNT);
        if (same < 0 ||
            (renameat(source, entry->d_name, target, entry->d_name) != 0 &&
             !move_folder((Spot){source, entry->d_name}, (Spot){target, entry->d_name}, depth + 1, may_go_back)))
            return false;
    }
    return listing;
}

static bool restore_mode_and_times(int folder, const struct stat *status)
{
    return chmod(fd_path(folder).path, status->st_mode & ALLPERMS) == 0 &&
           utimensat(AT_FDCWD, fd_path(folder).path, (struct timespec[]){status->st_atim, status->st_mtim}, 0) == 0;
}

/* Moves a folder by making it anew, and moving what is in it. A rename that fails must leave all where it was. */
static bool move_folder(Spot from, Spot to, unsigned depth, bool may_go_back)
{
    struct stat status;
    SCOPED_FD source = open_resolving(from.folder, from.name, O_PATH | O_DIRECTORY, SAME_MOUNT);
    if (source < 0 || depth > TREE_DEPTH_MAX || fstat(source, &status) != 0 ||
        chmod(fd_path(source).path, status.st_mode | S_IRWXU) != 0)
        return false;
    bool is_made = entry_copy(from, to, S_IRWXU, &status);
    SCOPED_FD target = open_resolving(to.folder, to.name, O_PATH | O_DIRECTORY, SAME_MOUNT);
    if (is_made && target >= 0 && move_content(source, target, depth, may_go_back) &&
        unlinkat(from.folder, from.name, AT_REMOVEDIR) == 0)
        return restore_mode_and_times(target, &status);
    /* The caller reports the failure, however much of this succeeds. */
    if (may_go_back && target >= 0 && move_content(target, source, depth, false))
        (void)unlinkat(to.folder, to.name, AT_REMOVEDIR);
    (void)restore_mode_and_times(source, &status);
    return false;
}

/*
 * With the payload's id, and through the jail's own mount, this can do nothing that the payload could not. The copying
 * is slow but changes nothing that shows, so the run may end during it. The moving is quick, and must be finished.
 */
static bool lift_into_layer(Gate *gate, Arena *arena, const char *path)
{
    const char *name = path_name(path);
    const char *aside = arena_format(arena, "%.200s.moving-%08x", name, arc4random());
    SCOPED_FD workspace = open_beneath(gate->setup->root, gate->plan->folder + 1, O_PATH | O_DIRECTORY);
    SCOPED_FD parent =
        workspace < 0 ? -1 : open_resolving(workspace, path_parent(arena, path), O_PATH | O_DIRECTORY, SAME_MOUNT);
    SCOPED_FD folder = parent < 0 ? -1 : open_resolving(parent, name, O_PATH | O_DIRECTORY, SAME_MOUNT);
    if (folder < 0 || !tree_walk(folder, copy_up, gate) || !report_and_ask(gate->front, (Report){REPORT_MOVING}))
        return false;
    return (renameat(parent, name, parent, aside) == 0 ||
            (errno == EXDEV && move_folder((Spot){parent, name}, (Spot){parent, aside}, 0, true))) &&
           renameat(parent, aside, parent, name) == 0;
}

/* A folder that is merged from several layers has a link count of 1. On Btrfs all have, which only costs time. */
void prepare_rename(Gate *gate, Arena *arena, const Target *folder)
{
    const char *path = path_below(folder->path, gate->plan->folder);
    if (*path && (folder->status.st_nlink == 1 || !layer_has(gate, SCRATCH_LAYER, folder->path)))
        report(gate->front, (Report){REPORT_MOVED, .text = lift_into_layer(gate, arena, path) ? "" : path});
}
